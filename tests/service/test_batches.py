"""Batches through the real queue, by the Python client."""

import shutil
import tarfile
import zipfile
from dataclasses import replace

import pytest
from sqlalchemy import text

from benchmarks.service_rig import until
from rimline.options import Options
from rimline.photos.source import Source
from rimline_services.client import ServiceError
from rimline_store.files import FileStore, digest
from tests.service.helpers import CHEAP, assert_as_extracted, new_batch, new_photo, write_photos

NO_SUCH_MODEL = "0" * 16


@pytest.mark.parametrize(
    "options",
    [
        Options(),
        Options(size=600),
        Options.of("paper"),
        *(replace(CHEAP, method=m) for m in ("ss", "rc", "ej")),
    ],
    ids=["default", "finer", "paper", "ss", "rc", "ej"],
)
def test_the_queue_gives_what_the_library_gives(client, tmp_path, options):
    photos = write_photos(tmp_path, 2)
    batch = client.wait(client.submit(photos, options).batch)
    results = list(client.results(batch))
    assert [result.image for result in results] == ["000.png", "001.png"]
    for result in results:
        assert result.contours
        assert_as_extracted(result, photos / result.image, options)


def test_bad_files_fail_alone_with_their_causes(client, tmp_path):
    photos = write_photos(tmp_path, 2)
    (photos / "cut.png").write_bytes(new_photo()[:300])
    (photos / "empty.jpg").touch()
    (photos / "gone.jpg").symlink_to(tmp_path / "nowhere")
    (photos / "one.pgm").write_bytes(b"P5 1 1 255\n\x80")
    batch = client.wait(client.submit(photos, CHEAP).batch)
    assert (batch.state, batch.done, batch.failed) == ("finished", 3, 3)
    results = {result.image: result for result in client.results(batch)}
    assert "truncated" in results["cut.png"].failure
    assert "empty" in results["empty.jpg"].failure
    assert "cannot read" in results["gone.jpg"].failure
    assert (results["one.pgm"].failure, list(results["one.pgm"].contours)) == (None, [])


def test_an_interrupted_submission_resumes_without_duplicates(client, tmp_path):
    photos = write_photos(tmp_path, 12)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.submit(photos, CHEAP, progress=interrupt)
    first = client.last_opened
    again = client.submit(photos, CHEAP)
    assert (again.batch.id, again.known, again.added) == (first.id, 8, 4)
    assert client.wait(again.batch).done == 12


def test_a_changed_folder_is_a_new_batch_with_the_new_contours(client, tmp_path):
    photos = write_photos(tmp_path, 2)
    before = client.submit(photos, CHEAP).batch
    (photos / "000.png").write_bytes(new_photo())
    after = client.wait(client.submit(photos, CHEAP).batch)
    assert after.id != before.id
    assert_as_extracted(next(client.results(after)), photos / "000.png")


def test_a_name_keeps_its_photo_unless_that_failed(client):
    batch, first, second = new_batch(client), new_photo(), new_photo()
    client.upload(batch, [Source("a.png", first), Source("b.png", b"broken")])
    client.wait(batch)
    again = client.upload(batch, [Source("a.png", second), Source("b.png", second)])
    assert again.problems == ["a.png: the batch already has a different file of this name"]
    assert (client.wait(batch).done, client.batch(batch).failed) == (2, 0)
    for result, photo in zip(client.results(batch), (first, second), strict=True):
        assert_as_extracted(result, photo)


def test_a_name_with_other_options_is_refused(client):
    name = new_batch(client).name
    with pytest.raises(ServiceError, match="differs in its options"):
        client.open_batch(name, Options())


def test_equal_names_in_folders_and_archives_stay_distinct(client, tmp_path):
    contents = {name: new_photo() for name in ("dir/a.png", "t.tgz/a.png", "z.zip/a.png")}
    (tmp_path / "dir").mkdir()
    (tmp_path / "dir/a.png").write_bytes(contents["t.tgz/a.png"])
    with tarfile.open(tmp_path / "t.tgz", "w:gz") as archive:
        archive.add(tmp_path / "dir/a.png", "a.png")
    (tmp_path / "dir/a.png").write_bytes(contents["dir/a.png"])
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        archive.writestr("a.png", contents["z.zip/a.png"])
    paths = [tmp_path / name for name in ("dir", "t.tgz", "z.zip")]
    results = list(client.results(client.wait(client.submit(paths, CHEAP).batch)))
    assert [result.image for result in results] == list(contents)
    for result in results:
        assert_as_extracted(result, contents[result.image])


def test_a_file_is_computed_once_for_all_its_copies(client, counted):
    photo, batches = new_photo(), [new_batch(client), new_batch(client)]
    with counted("images:extracted", "images:reused") as counts:
        for batch in batches:
            client.upload(batch, [Source(f"{n}.png", photo) for n in range(30)])
        for batch in batches:
            client.wait(batch)
    assert counts == [1, 59]
    assert_as_extracted(list(client.results(batches[1]))[-1], photo)


def test_a_small_batch_overtakes_a_large_one_which_can_be_cancelled_and_resumed(client, db):
    large, small = new_batch(client), new_batch(client)
    client.upload(large, [Source(f"{n}.png", new_photo()) for n in range(300)])
    client.upload(small, [Source("a.png", new_photo())])
    client.wait(small)
    cancelled = client.cancel(large)
    assert (cancelled.state, cancelled.pending) == ("cancelled", 0)
    assert cancelled.cancelled > 100
    assert list(client.results(large))[-1].failure == "cancelled"
    client.retry(large)
    assert client.wait(large).done == 300
    until(lambda: not db.scalar(text("SELECT count(*) FROM jobs")))


def test_no_worker_takes_an_image_of_another_model(client):
    waiting, control = new_batch(client, model=NO_SUCH_MODEL), new_batch(client)
    for batch in (waiting, control):
        client.upload(batch, [Source("a.png", new_photo())])
    client.wait(control)
    assert (client.batch(waiting).pending, client.batch(waiting).workers) == (1, 0)
    assert next(client.results(waiting)).failure == "not finished yet"
    client.delete(waiting)


def test_deleting_frees_rows_and_the_files_that_no_other_batch_uses(service, client, db, tmp_path):
    photos = write_photos(tmp_path, 2)
    own, shared = (digest(path.read_bytes()) for path in sorted(photos.iterdir()))
    doomed = client.wait(client.submit(photos, CHEAP, truth=tmp_path / "masks").batch)
    truths = list(db.scalars(text(f"SELECT truth FROM images WHERE batch_id = {doomed.id}")))
    kept = client.wait(client.submit(photos / "001.png", CHEAP).batch)
    client.delete(doomed.name)
    assert FileStore(service.settings.storage).missing([own, shared, *truths]) == [own, *truths]
    for table in ("images", "contours"):
        assert not db.scalar(text(f"SELECT count(*) FROM {table} WHERE batch_id = {doomed.id}"))
    assert_as_extracted(next(client.results(kept)), photos / "001.png")
    assert client.open_batch(doomed.name).total == 0


def test_reading_a_batch_that_is_being_deleted_fails_rather_than_ending_early(client):
    batch = new_batch(client)
    client.upload(batch, [Source(f"{n}.png", failure="unread") for n in range(150)])
    next(results := client.results(batch))
    client.delete(batch, wait=False)
    with pytest.raises(ServiceError, match=f"batch {batch.id}"):
        list(results)


@pytest.mark.parametrize("damage", [shutil.copyfile, lambda _, path: path.unlink()])
def test_a_damaged_stored_file_fails_and_is_mended_by_submitting_again(
    service, client, db, tmp_path, damage
):
    photos = write_photos(tmp_path, 1)
    batch = client.wait(client.submit(photos, CHEAP).batch)
    sha = digest((photos / "000.png").read_bytes())
    damage(__file__, service.settings.home / "images" / sha[:2] / sha)
    db.execute(text(f"UPDATE images SET state = 'pending', points = NULL WHERE file = '{sha}'"))
    assert "submit it again" in next(client.results(client.wait(batch))).failure
    client.wait(client.submit(photos, CHEAP).batch)
    assert_as_extracted(next(client.results(batch)), photos / "000.png")
