"""A deployment run by hand: mistaken settings, and the manual's backup."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from sqlalchemy import text

from benchmarks.service_rig import until
from rimline.options import Options
from rimline_services.listening import listen
from rimline_services.stack.binaries import find_postgres, find_redis
from rimline_store import activity, batches, cleanup
from rimline_store.database import connect, database_url
from rimline_store.errors import StorageError
from rimline_store.files import PROBE, FileStore, digest
from rimline_store.ingestion import Entry, add_images
from rimline_store.schema import migrate
from rimline_store.settings import read_settings
from rimline_workers.messages import Sender, make_app
from tests.service.helpers import own_model

RIMLINE = [sys.executable, "-m", "rimline_services.cli"]
DATABASE, BROKER, STORAGE = "RIMLINE_DATABASE_URL", "RIMLINE_BROKER_URL", "RIMLINE_STORAGE"
SERVERS = {DATABASE: "postgresql:///rimline?host=/nowhere", BROKER: "redis+socket:///nowhere"}
S3 = SERVERS | {STORAGE: "s3://photos/a", "AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
S3["AWS_ENDPOINT"] = "https://127.0.0.1:1"


@pytest.fixture
def environment(service, tmp_path, monkeypatch):
    """The variables of a shell that has no settings, and finds the running stack."""
    monkeypatch.chdir(tmp_path)
    FileStore("store").mark()
    others = {k: v for k, v in os.environ.items() if not k.startswith(("RIMLINE_", "AWS_"))}
    return others | {"RIMLINE_HOME": str(service.settings.home), STORAGE: "store"}


def refusal(command, variables):
    done = subprocess.run(
        [*RIMLINE, *command.split()], env=variables, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done
    assert "SECRET" not in done.stderr
    return done.stderr


def plain_url(settings):
    return database_url(settings).set(drivername="postgresql").render_as_string(False)


@pytest.mark.parametrize(
    ("variables", "command", "advice"),
    [
        ({"RIMLINE_HOME": "nowhere"}, "status", "start `rimline up`"),
        ({"RIMLINE_TOKEN": "w" * 16}, "status", "token"),
        ({"RIMLINE_TOKEN": "SECRET"}, "serve", "RIMLINE_TOKEN: it must have at least 16"),
        ({"RIMLINE_PORT": "0"}, "serve", "set RIMLINE_TOKEN"),
        ({"RIMLINE_URL": "http://127.0.0.1:1"}, "status", "set RIMLINE_TOKEN"),
        ({}, "worker", "set RIMLINE_DATABASE_URL"),
        ({DATABASE: "sqlite:///a"}, "migrate", "must be postgresql://"),
        ({DATABASE: "postgresql://a:b@SECRET@/c?host=/nowhere"}, "migrate", "percent-encoded"),
        ({DATABASE: SERVERS[DATABASE] + "&ssl=true"}, "migrate", 'option "ssl"'),
        (SERVERS | {BROKER: "redis://:SECRET/b@127.0.0.1:1/0"}, "worker", "percent-encoded"),
        (SERVERS | {BROKER: "redis://:1?SECRET@127.0.0.1:1/0"}, "worker", "percent-encoded"),
        (SERVERS | {BROKER: "redis://SECRET@127.0.0.1:1/0"}, "dispatcher", "redis://:PASSWORD"),
        (SERVERS | {BROKER: "redis://:SECRET@127.0.0.1:1/rimline"}, "worker", "PORT/0"),
        (SERVERS | {STORAGE: "elsewhere"}, "worker", "RIMLINE_STORAGE is not the store"),
        (SERVERS | {STORAGE: "s3:/photos"}, "dispatcher", "s3://BUCKET"),
        (SERVERS | {STORAGE: "~/images"}, "dispatcher", "without ~"),
        (S3 | {"AWS_ENDPOINT": "127.0.0.1:1"}, "dispatcher", "must begin with https://"),
        (S3 | {"AWS_ENDPOINT": "http://127.0.0.1:1"}, "dispatcher", "AWS_ALLOW_HTTP"),
        (S3 | {"AWS_ACCESS_KEY_ID": "SECRET\r"}, "dispatcher", "AWS_ACCESS_KEY_ID has a line"),
        ({"RIMLINE_LEASE": "soon"}, "dispatcher", "RIMLINE_LEASE"),
    ],
)
def test_bad_settings_get_one_line_of_advice(environment, variables, command, advice):
    assert advice in refusal(command, environment | variables)


def test_settings_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("RIMLINE_TOKEN", "t" * 16 + "\r\n")
    monkeypatch.setenv("RIMLINE_LOG_LEVEL", "debug")
    monkeypatch.setenv(DATABASE, "postgresql://me@server:p%40ss@127.0.0.1/rimline?host=/a@b\n")
    settings, url = read_settings(), database_url(read_settings())
    assert (settings.required("token"), settings.log_level) == ("t" * 16, "DEBUG")
    assert (url.username, url.password, url.database) == ("me@server", "p@ss", "rimline")


def test_a_check_before_the_migration_gets_one_line(environment, empty):
    assert "does not exist" in refusal("worker --check", environment | {DATABASE: plain_url(empty)})


@pytest.mark.parametrize("command", ["worker", "dispatcher"])
def test_a_process_stops_if_redis_refuses_it(environment, service, command):
    wrong = service.settings.required("broker_url").replace("://", "://stranger:SECRET@")
    assert f"cannot use {BROKER}" in refusal(command, environment | SERVERS | {BROKER: wrong})


def test_a_worker_is_alive_only_once_redis_answers(environment, service, empty, tmp_path):
    migrate(empty)
    engine, socket = connect(empty), tmp_path / "late"
    variables = environment | {DATABASE: plain_url(empty), BROKER: f"redis+socket://{socket}"}
    command = [*RIMLINE, "worker", "--jobs", "1", "--model", "own.npz"]
    own_model(tmp_path / "own.npz")
    with engine.connect() as db, subprocess.Popen(command, env=variables, stderr=PIPE) as worker:
        try:
            assert all(b"waiting for Redis" in worker.stderr.readline() for _ in range(5))
            assert not activity.live_workers(db)
            socket.symlink_to(service.settings.required("broker_url").partition("://")[2])
            until(lambda: activity.live_workers(db))
        finally:
            worker.terminate()
    engine.dispose()


def test_redis_over_tls_must_show_a_trusted_certificate(service, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    with listen("127.0.0.1", 0) as free:
        port = free.getsockname()[1]
    command = [find_redis(service.settings.servers, print), "--save", "", "--port", "0"]
    command += ["--bind", "127.0.0.1", "--tls-port", str(port), "--tls-auth-clients", "no"]
    command += ["--tls-key-file", key, "--tls-cert-file", certificate]

    def can_send(database):  # Kombu pools its connections by database, whatever their options.
        settings = read_settings(broker_url=f"rediss://127.0.0.1:{port}/{database}")
        return Sender(make_app(settings), 1).prepare("e", ["job"])

    with subprocess.Popen(command, cwd=tmp_path, stdout=PIPE) as redis:
        try:
            assert any(b"Ready to accept" in line for line in redis.stdout)
            assert can_send(f"0?ssl_ca_certs={certificate}")
            assert not can_send("1")
        finally:
            redis.kill()


@pytest.fixture
def deployment(environment, empty):
    """A migrated database with one batch, and a function that uploads a file to a store."""
    migrate(empty)
    engine = connect(empty)
    with engine.connect() as db:
        batch = batches.open_batch(db, "a", Options(), "e" * 16, None)

    def upload(content, store="store"):
        entry = Entry(content.decode(), digest(content))
        add_images(engine, FileStore(store), batch, [entry], {entry.file: content}, 10)

    yield engine, batch, upload
    engine.dispose()


def test_another_store_takes_no_upload_and_confirms_no_deletion(deployment):
    engine, batch, upload = deployment
    with pytest.raises(StorageError, match="not the store"):
        upload(b"lost", "stroe")
    assert not any(Path("stroe").iterdir())
    upload(b"photo")
    with engine.connect() as db:
        batches.delete_batch(db, batch)
    with pytest.raises(StorageError, match="not the store"):
        cleanup.free_storage(engine, FileStore("stroe"))
    until(lambda: not cleanup.free_storage(engine, FileStore("store")))
    assert FileStore("store").missing([digest(b"photo")])


def test_migrate_marks_no_store_that_lacks_the_photos(deployment, environment, empty):
    *_, upload = deployment
    upload(b"photo")
    variables = environment | {DATABASE: plain_url(empty), STORAGE: "unmounted"}
    assert "lacks this database's photos" in refusal("migrate", variables)
    private = {"RIMLINE_HOME": "home", BROKER: SERVERS[BROKER], STORAGE: ""}
    assert "lacks this database's photos" in refusal("up --port 0", variables | private)
    assert FileStore("unmounted").missing([PROBE])

    FileStore("store").delete([PROBE])
    subprocess.run([*RIMLINE, "migrate"], env=variables | {STORAGE: "store"}, check=True)
    upload(b"to the same store")
    subprocess.run([*RIMLINE, "migrate", "--new-store"], env=variables, check=True)
    upload(b"to the new store", "unmounted")


def test_a_repeated_backup_restores_every_photo(deployment, environment, empty, db):
    engine, _, upload = deployment
    manual = (Path(__file__).parents[2] / "docs/deployment.md").read_text("utf-8")
    backup, restore = re.findall(r"```sh\n(.*?)```", manual.split("## Backup")[1], re.DOTALL)
    major = int(db.scalar(text("SHOW server_version_num"))) // 10_000
    folders = (find_postgres(major, empty.servers, {}, print), Path(sys.executable).parent)
    variables = environment | {DATABASE: plain_url(empty)}
    variables["PATH"] = os.pathsep.join([*map(str, folders), os.defpath])
    for content in (b"first", b"second"):
        upload(content)
        subprocess.run(["sh", "-ec", backup], env=variables, check=True)

    engine.dispose()
    shutil.rmtree("store")
    db.execute(text("DROP DATABASE empty WITH (FORCE)"))
    db.execute(text("CREATE DATABASE empty"))
    subprocess.run(["sh", "-ec", restore], env=variables, check=True)
    with engine.connect() as restored:
        files = restored.scalars(text("SELECT file FROM images ORDER BY id"))
        assert [FileStore("store").get(file) for file in files] == [b"first", b"second"]
        assert activity.backlog(restored) == 2
