"""The token, the limits, the operators' routes and the OpenAPI description."""

import io
import json
import re
import subprocess
import sys
import zipfile

import cv2
import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.service_rig import drawn, until
from rimline.photos.source import Source
from rimline_services.client import Client
from rimline_services.listening import address_of, listen
from rimline_store.files import digest
from tests.service.helpers import assert_as_extracted, new_batch, new_photo

REQUEST_BYTES = 2**20


def http_client(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60)


@pytest.fixture
def http(service):
    with http_client(service.url, service.token) as http:
        yield http


@pytest.fixture
def stranger(service):
    with http_client(service.url) as http:
        yield http


@pytest.fixture(scope="module")
def strict(service):
    """A second API on the same database, with small limits."""
    with listen("127.0.0.1", 0) as listener:
        limits = {"max_request_bytes": REQUEST_BYTES, "max_backlog": 2}
        api = service.service("strict", "serve", "--descriptor", str(listener.fileno()), **limits)
        del service.children["strict"]
        api.details["pass_fds"] = [listener.fileno()]
        api.start()
        with http_client(address_of(listener), service.token) as http:
            yield http
        api.stop()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_every_route_but_the_probes_wants_the_token(service, stranger):
    assert service.url.startswith("http://127.0.0.1:")
    for path, methods in stranger.get("/openapi.json").json()["paths"].items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                answer = stranger.request(method, re.sub("{.*?}", "1", path), headers=headers)
                assert answer.status_code == (200 if path in ("/healthz", "/readyz") else 401)


def test_a_wrong_token_is_told_from_a_missing_one(stranger):
    missing = stranger.get("/api/status").json()["detail"]
    wrong = stranger.get("/api/status", headers={"Authorization": "Bearer x"}).json()["detail"]
    assert ("wrong" in missing, "wrong" in wrong) == (False, True)


def test_the_token_s_file_is_private(service):
    file = service.settings.home / "token"
    assert (file.read_text().strip(), file.stat().st_mode & 0o777) == (service.token, 0o600)


def test_a_ticket_opens_one_link_once(service, client, stranger):
    ticket = {"ticket": client.gallery_link().partition("#ticket=")[2]}
    assert stranger.post("/api/tickets", params=ticket).status_code == 401
    assert stranger.get("/api/token", params=ticket).json() == {"token": service.token}
    assert stranger.get("/api/token", params=ticket).status_code == 401


def test_a_plain_form_takes_photos_and_archives(http, client):
    batch, photos = new_batch(client), [new_photo(), new_photo()]
    archive = zipped({"in/b.png": photos[1], "notes.txt": "", "__MACOSX/._b.png": ""})
    files = [("files", ("ü/a.png", photos[0])), ("files", ("more.zip", archive))]
    for added in (2, 0):
        receipt = http.post(f"/api/batches/{batch.id}/images", files=files).json()
        assert (receipt["added"], receipt["passed_over"]) == (added, 1)
    results = list(client.results(client.wait(batch)))
    assert [result.image for result in results] == ["ü/a.png", "more.zip/in/b.png"]
    for result, photo in zip(results, photos, strict=True):
        assert_as_extracted(result, photo)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([("a.png", bytes(REQUEST_BYTES))], "over the limit of 1,048,576 bytes"),
        ([("a.pgm", b"P5 20000 20000 255\n")], "megapixels"),
        ([("a.zip", zipped({"a.bmp": bytes(20 * REQUEST_BYTES)}))], "expands"),
        ([(f"{n}.png", b"x") for n in range(2001)], "Too many files"),
    ],
    ids=["bytes", "pixels", "expansion", "files"],
)
def test_too_much_is_refused_with_413(strict, client, files, cause):
    batch = new_batch(client)
    answer = strict.post(f"/api/batches/{batch.id}/images", files=[("files", f) for f in files])
    assert (answer.status_code, client.batch(batch).total) == (413, 0)
    assert cause in answer.json()["detail"]


def test_a_body_of_no_declared_length_meets_the_same_limit(strict):
    chunks = (bytes(REQUEST_BYTES // 2) for _ in range(3))
    assert strict.put("/api/images/1/truth", content=chunks).status_code == 413


def test_a_file_too_large_to_send_fails_alone(service, strict):
    with Client(str(strict.base_url), service.token) as client:
        batch = new_batch(client)
        client.upload(
            batch, [Source("big.png", bytes(REQUEST_BYTES)), Source("a.png", new_photo())]
        )
        big, small = client.results(client.wait(batch))
    assert ("limit" in big.failure, small.failure) == (True, None)


def test_a_full_backlog_gets_429_until_it_drains(strict, client):
    stuck, batch = new_batch(client, model="f" * 16), new_batch(client)
    client.upload(stuck, [Source(f"{n}.png", new_photo()) for n in range(2)])
    path, files = f"/api/batches/{batch.id}/images", {"files": ("a.png", new_photo())}
    refusal = strict.post(path, files=files)
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "2")
    client.delete(stuck)
    assert strict.post(path, files=files).json()["added"] == 1


def test_a_manifest_names_files_only_by_their_digests(http, client):
    path = f"/api/batches/{new_batch(client).id}/images"
    for file, status in (("../token", 422), ("0" * 64, 409)):
        manifest = f'[{{"name": "a.png", "file": "{file}"}}]'
        assert http.post(path, files={"manifest": (None, manifest)}).status_code == status


def test_a_manifest_file_pairs_a_photo_with_its_mask(http, client):
    batch, (photo, mask) = new_batch(client), drawn(7)

    def upload(truth):
        manifest = json.dumps([{"name": "a.png", "file": digest(photo), "truth": digest(truth)}])
        parts = [("files", ("a", photo)), ("files", ("b", truth)), ("manifest", ("m", manifest))]
        answer = http.post(f"/api/batches/{batch.id}/images", files=parts)
        (image,) = client.images(client.wait(batch))
        return answer.status_code, image.error

    status, error = upload(cv2.imencode(".png", mask)[1].tobytes())
    assert (status, error < 0.5) == (200, True)
    assert upload(b"no mask") == (422, error)


@pytest.mark.parametrize(
    "route", ["batches/{}/export?min_score=", "batches/{}/images?limit=", "contours?min_rank="]
)
def test_a_search_takes_a_ticket_and_no_misspelled_parameter(http, stranger, client, route):
    path = "/api/" + route.format(new_batch(client).id)
    ticket = http.post("/api/tickets").json()["ticket"]
    assert stranger.get(f"{path}1&ticket={ticket}").status_code == 200
    answer = http.get(f"{path}1&min-score=1")
    assert (answer.status_code, "min-score" in answer.json()["detail"]) == (422, True)


def test_metrics_and_logs_follow_the_work(service, http, client):
    batch = new_batch(client)
    client.upload(batch, [Source("a.png", new_photo())])
    image = client.image(client.wait(batch), "a.png")

    def metrics():
        families = text_string_to_metric_families(http.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    until(lambda: metrics().get(("rimline_images_total", "extracted")))
    assert (metrics()["rimline_workers",], metrics()["rimline_backlog_images",]) == (2, 0)
    assert ("rimline_retries_total", "outage") in metrics()
    assert metrics()["rimline_stage_seconds_total", "group"] > 0
    until(
        lambda: f"batch={batch.id} image={image.id} " in service.children["worker"].log.read_text()
    )


def test_schemathesis_finds_no_server_error_and_no_undescribed_answer(service, client, tmp_path):
    batch = new_batch(client)
    client.upload(batch, [Source("a.png", new_photo())])
    image = client.image(client.wait(batch), "a.png")
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.batch_id" = {batch.id}\n"path.image_id" = {image.id}\nwait = 0\n'
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {service.token}", "--seed", "1", "-n", "10"),
        *("--checks", f"{checks},response_schema_conformance", "--phases", "coverage,fuzzing"),
        *("--exclude-operation-id", "delete_batch"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
