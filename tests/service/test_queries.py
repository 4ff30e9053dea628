"""Queries, exports and the SQL view, held against plain Python over the same results."""

import io
import itertools
import zipfile

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from rimline.exports.formats import FORMATS, Export
from rimline.exports.streams import stream
from rimline.photos.source import Source
from rimline_services.client import Client, ServiceError
from tests.service.helpers import CHEAP, new_batch, new_photo, write_photos


@pytest.fixture(scope="module")
def stored(service, tmp_path_factory):
    """A client, a finished batch in which two images have no truth, and all of its contours."""
    folder = tmp_path_factory.mktemp("queries")
    photos = write_photos(folder, 10)
    for name in ("003.png", "007.png"):
        (folder / "masks" / name).unlink()
    (photos / "copy.png").write_bytes((photos / "000.png").read_bytes())  # Ties in every order.
    (photos / "bad.png").write_bytes(b"broken")
    with Client(service.url, service.token) as client:
        batch = client.wait(client.submit(photos, CHEAP, truth=folder / "masks").batch)
        yield client, batch, list(client.contours(batch))


def test_stored_figures_describe_the_polygons(stored):
    client, batch, everything = stored
    contours = [contour for result in client.results(batch) for contour in result.contours]
    assert len(everything) == len(contours) > 11
    for row, contour in zip(everything, contours, strict=True):
        polygon = shapely.Polygon(contour.points)
        assert row.points == contour.points.tolist()
        assert row.area == pytest.approx(polygon.area, abs=0.006)
        assert tuple(row.bounds) == polygon.bounds


BOXES = st.tuples(*[st.integers(0, 30)] * 2, *[st.integers(30, 96)] * 2)
TESTS = {
    "min_rank": (st.integers(1, 4), lambda c, v: c.rank >= v),
    "max_rank": (st.integers(1, 4), lambda c, v: c.rank <= v),
    "min_score": (st.floats(0, 1), lambda c, v: c.score >= v),
    "max_score": (st.floats(0, 1), lambda c, v: c.score <= v),
    "min_error": (st.floats(0, 1), lambda c, v: c.error is not None and c.error >= v),
    "max_error": (st.floats(0, 2), lambda c, v: c.error is not None and c.error <= v),
    "min_area": (st.integers(0, 2000), lambda c, v: c.area >= v),
    "max_area": (st.integers(500, 7000), lambda c, v: c.area <= v),
    "distinct": (st.booleans(), lambda c, v: c.distinct == v),
    "name": (st.just("00?.*"), lambda c, v: c.image.startswith("00")),
    "within": (BOXES, lambda c, v: shapely.box(*v).covers(shapely.box(*c.bounds))),
    "overlaps": (BOXES, lambda c, v: shapely.box(*v).intersects(shapely.box(*c.bounds))),
}


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(data=st.data(), key=st.sampled_from(["id", "score", "error", "area"]), down=st.booleans())
def test_pages_hold_exactly_what_passes_the_filters_in_order(stored, data, key, down):
    client, batch, everything = stored
    names = data.draw(st.lists(st.sampled_from(sorted(TESTS)), max_size=3, unique=True))
    filters = {name: data.draw(TESTS[name][0]) for name in names}
    figure = "image_id" if key == "id" else key
    expected = sorted(
        (getattr(c, figure), c.image_id, c.rank)
        for c in everything
        if getattr(c, figure) is not None and all(TESTS[n][1](c, filters[n]) for n in names)
    )
    query = {n: ",".join(map(str, v)) if isinstance(v, tuple) else v for n, v in filters.items()}
    query |= {"batch": batch.id, "sort": "-" * down + key, "limit": data.draw(st.integers(3, 30))}
    found = [(c[figure], c["image_id"], c["rank"]) for c in client._pages("/api/contours", **query)]
    assert found == (expected[::-1] if down else expected)


def test_a_query_of_every_batch_merges_them_and_names_stay_text(client):
    names = ["50%_'; --\\ é.png", "50xy'; --\\ é.png"]
    batches = [new_batch(client) for _ in range(2)]
    for batch in batches:
        client.upload(batch, [Source(name, new_photo()) for name in names])
        client.wait(batch)
    each = [c for batch in batches for c in client.contours(batch, name=names[0])]
    found = list(client._pages("/api/contours", name="50%_*\\ é.png", sort="-area", limit=1))
    assert {c["batch_id"] for c in found} == {batch.id for batch in batches}
    assert [c["area"] for c in found] == sorted((c.area for c in each), reverse=True)


def test_images_are_listed_by_their_first_contours(stored):
    client, batch, everything = stored
    errors = sorted(c.error for c in everything if c.rank == 1 and c.error is not None)
    path = f"/api/batches/{batch.id}/images"
    listed = list(client._pages(path, sort="-error", outlines=True, limit=3))
    assert [image["error"] for image in listed] == errors[::-1]
    for image in listed:
        objects = [c.points for c in everything if c.image_id == image["id"] and c.distinct]
        assert [contour["points"] for contour in image["contours"]] == objects
    assert [image.name for image in client.images(batch, state="failed")] == ["bad.png"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"after": "1_2_3_4"}, "after"),
        ({"min_scor": 1}, "min_scor"),
        ({"within": "9,9,1,1"}, "top left"),
        ({"within": "0 0 30 20"}, "commas.*0 0 30 20"),
        ({"within": (0, 0, 30)}, "four numbers"),
        ({"overlaps": "0,0,nan,9"}, "within ±"),
        ({"overlaps": "0,0,1e300,9"}, "within ±"),
    ],
)
def test_a_mistaken_query_is_refused(stored, query, cause):
    client, batch, _ = stored
    with pytest.raises(ServiceError, match=cause) as refusal:
        list(client.contours(batch, **query))
    assert refusal.value.status == 422


@pytest.mark.parametrize("region", ["within", "overlaps"])
@pytest.mark.parametrize(
    "box",
    [(0, 0, 80, 60), np.array([0.0, 0, 80, 60]), " 0, 0, 80, 60", ".0,-1e-320,80.,6e1"],
    ids=str,
)
def test_a_region_may_be_numbers_or_typed_in_any_way(stored, region, box):
    client, batch, everything = stored
    expected = [c for c in everything if TESTS[region][1](c, (0, 0, 80, 60))]
    assert list(client.contours(batch, **{region: box})) == expected != []


def test_a_limit_counts_contours_from_none_up(stored):
    client, batch, everything = stored
    for limit in (0, 1, len(everything) + 1):
        assert list(client.contours(batch, limit=limit)) == everything[:limit]


@pytest.mark.parametrize("path", ["/api/contours", "/api/batches/{}/images"])
def test_a_cursor_serves_its_own_order_alone(stored, path):
    client, batch, _ = stored
    path = path.format(batch.id)
    for made, used in itertools.permutations(["id", "-id", "score", "-score", "error"], 2):
        after = client._json(path, sort=made, limit=1)["next"]
        assert client._json(path, sort=made, after=after)["items"]
        with pytest.raises(ServiceError, match="same order"):
            client._json(path, sort=used, after=after)


@pytest.mark.parametrize("score", ["nan", "inf", "-inf", "1e999"])
def test_a_cursor_that_no_page_could_give_is_refused(stored, score):
    client, *_ = stored
    assert client._json("/api/contours", sort="score", after="score_0.0_1_1")["items"]
    with pytest.raises(ServiceError, match="same order"):
        client._json("/api/contours", sort="score", after=f"score_{score}_1_1")


@pytest.mark.parametrize("form", FORMATS)
def test_a_download_is_the_library_s_export(stored, form):
    client, batch, _ = stored
    ids = {image.name: image.id for image in client.images(batch)}
    export = Export(form, top=2, tolerance=0.5)
    expected = stream(client.results(batch), export, lambda r: client.photo(ids[r.image]))
    path = f"/api/batches/{batch.id}/export"
    found = b"".join(client.connection.stream(path, format=form, top=2, tolerance=0.5))
    assert found == b"".join(expected)
    if export.traits.per_image:
        assert len(zipfile.ZipFile(io.BytesIO(found)).namelist()) == batch.done


def test_pictures_of_an_image_are_served(stored):
    client, batch, _ = stored
    path = f"/api/images/{client.image(batch, '000.png').id}"
    assert client.connection.request("GET", f"{path}/preview?size=48").content[:2] == b"\xff\xd8"
    assert client.connection.request("GET", f"{path}/scales").content[:4] == b"\x89PNG"


def test_the_view_gives_polygons_to_plain_sql(stored, db):
    _, batch, everything = stored
    query = """SELECT image, rank, error, area, area(path(outline)), CAST(outline AS text)
        FROM rimline_contours WHERE batch = :name ORDER BY image_id, rank"""
    for row, contour in zip(db.execute(text(query), {"name": batch.name}), everything, strict=True):
        assert row[:3] == (contour.image, contour.rank, contour.error)
        assert row[3] == pytest.approx(row[4], abs=0.006)
        numbers = np.array(row[5].replace("(", "").replace(")", "").split(","), float)
        assert numbers.reshape(-1, 2).tolist() == contour.points
