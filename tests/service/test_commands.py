"""The commands as a user types them."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from benchmarks.service_rig import until
from rimline_services.cli import main
from rimline_services.cli.remote import steps
from rimline_services.client import Client, ServiceError
from rimline_services.stack.home import Home, Running
from rimline_store.files import FileStore, digest
from tests.service.helpers import (
    halt_admission,
    new_batch,
    new_photo,
    own_model,
    resume_admission,
    write_photos,
)

RIMLINE = [sys.executable, "-m", "rimline_services.cli"]
CHEAP = ["--cues", "pb", "--size", "96", "--priors", "3", "--hypotheses", "20"]


@pytest.fixture
def rimline(service, monkeypatch, capsysbinary, tmp_path):
    """Runs a command that finds the session's stack as it would find `rimline up`."""
    for name in [name for name in os.environ if name.startswith("RIMLINE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RIMLINE_HOME", str(service.settings.home))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        found = main(map(str, arguments))
        out, err = (each.decode() for each in capsysbinary.readouterr())
        assert found == status, err
        return out, err

    return run


def test_a_batch_s_life(rimline, tmp_path):
    photos = write_photos(tmp_path, 3)
    (photos / "bad\x1b.png").write_bytes(b"broken")
    out, err = rimline("submit", photos, "--name", "life", "--wait", *CHEAP, status=1)
    assert (out, err.startswith(r"bad\x1b.png: not an image")) == ("life\n", True)
    rimline("submit", "--name", "life", "--truth", "masks")
    out, _ = rimline("status", "life", "--wait")
    assert re.search(r"finished +4 +0 +3 +1 +0 +life\n.*first 0\.\d+ ± ", out)

    out, _ = rimline("query", "life", "--max-rank", "1", "--sort", "-error", "--limit", "2")
    worst, second = map(json.loads, out.splitlines())
    assert (worst["error"] >= second["error"], worst["rank"]) == (True, 1)
    assert "from 0 to 1" in rimline("query", "life", "--min-score", "90")[1]

    rimline("export", "life", "-o", "stored.csv", status=1)
    rimline("extract", photos, "--truth", "masks", "-o", "local.csv", *CHEAP, status=1)
    assert (tmp_path / "stored.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()

    rimline("retry", "life")
    rimline("cancel", "life")
    rimline("delete", "life")
    assert "there is no batch life" in rimline("status", "life", status=2)[1]


def test_delete_does_not_guess_between_a_name_and_an_id(rimline, client, tmp_path):
    older = new_batch(client)
    newer = client.open_batch(number := str(older.id))
    assert client.batch(number).id == newer.id
    assert f"batch named {older.name}" in rimline("delete", number, status=2)[1]
    with pytest.raises(ServiceError, match=f"id {newer.id}"):
        client.delete(number)

    assert f"Deleted {number}," in rimline("delete", number, "--by", "name")[1]
    assert "there is no batch" in rimline("delete", number, "--by", "name", status=2)[1]
    write_photos(tmp_path, 1)
    assert "no batch" in rimline("submit", "--name", number, "--truth", "masks", status=2)[1]

    newer = client.open_batch(number)
    assert f"Deleted {older.name}," in rimline("delete", number, "--by", "id")[1]
    assert client.batch(number).id == newer.id
    client.delete(number)


@pytest.mark.parametrize("name", ["0", "20270107", "9" * 30])
def test_a_name_of_digits_that_is_no_id_is_deleted_once(rimline, client, name):
    client.open_batch(name)
    assert f"Deleted {name}," in rimline("delete", name)[1]
    assert f"there is no batch {name}" in rimline("delete", name, status=2)[1]


def test_run_uses_a_stack_that_is_up(rimline, tmp_path):
    photos = write_photos(tmp_path, 2)
    rimline("run", photos, "-o", "overlays", "--format", "overlay", "--maps", "maps", *CHEAP)
    assert sorted(p.name for p in tmp_path.glob("overlays/0*")) == ["000.jpg", "001.jpg"]
    assert sorted(p.name for p in tmp_path.glob("maps/0*")) == ["000.png", "001.png"]
    for command in (("run", photos), ("export", "any")):
        clash = ("-o", "both", "--format", "mask", "--maps", "both")
        assert "its own place" in rimline(*command, *clash, status=2)[1]


def test_a_named_run_writes_the_photos_as_they_are_now(rimline, tmp_path):
    photos = write_photos(tmp_path, 3)
    (photos / "bad.png").write_bytes(b"broken")
    run = ("run", photos, "--name", "changing", *CHEAP)
    rimline(*run, "--maps", "before", status=1)
    for name in ("000.png", "bad.png"):
        (photos / name).unlink()
    assert rimline(*run, "--maps", "fewer")[0] == rimline("extract", photos, *CHEAP)[0]

    (photos / "001.png").write_bytes(new_photo())
    out, err = rimline(*run, "--maps", "after", status=1)
    changed, same = map(json.loads, out.splitlines())
    assert (changed["image"], changed["contours"], same["image"]) == ("001.png", [], "002.png")
    assert "different file" in changed["failure"]
    assert re.search(r"2 images in .*; 1 failed", err)
    assert [path.name for path in tmp_path.glob("after/0*")] == ["002.png"]
    assert len(rimline("export", "changing", status=1)[0].splitlines()) == 4


def test_a_named_run_scores_against_the_masks_as_they_are_now(rimline, tmp_path):
    photos, truth = write_photos(tmp_path, 3), ("--truth", "masks")
    run, extract = ("run", photos, "--name", "masked", *CHEAP), ("extract", photos, *CHEAP)
    rimline(*run, *truth)
    (tmp_path / "masks/000.png").unlink()
    (tmp_path / "masks/001.png").write_bytes(b"broken")
    out, _ = rimline(*run, *truth, status=1)
    assert out == rimline(*extract, *truth, status=1)[0]
    assert ['"error"' in line for line in out.splitlines()] == [False, False, True]
    assert rimline(*run)[0] == rimline(*extract)[0]
    assert "truth to 1 image;" in rimline("submit", "--name", "masked", *truth, status=1)[1]


def test_status_says_when_no_worker_can_do_a_batch(rimline, client, tmp_path):
    batch = client.submit(write_photos(tmp_path, 1), model="a" * 16).batch
    assert "No worker has model aaaa" in rimline("status", batch.id)[1]
    client.delete(batch)


def test_a_wait_with_no_known_cause_points_to_the_logs(rimline, client, db, monkeypatch, tmp_path):
    def say(line):
        told.append(line)
        resume_admission(db)

    told = []
    halt_admission(db)
    for name, value in {"STALLED_SECONDS": 0, "UNEXPLAINED_SECONDS": 0, "say": say}.items():
        monkeypatch.setattr(steps, name, value)
    rimline("submit", write_photos(tmp_path, 1), "--wait", *CHEAP)
    assert told == [steps.UNEXPLAINED]


@pytest.mark.parametrize("command", [["status"], ["submit", "photos"], ["query", "spring"]])
def test_a_url_that_ends_in_api_is_named(rimline, service, monkeypatch, tmp_path, command):
    write_photos(tmp_path, 1)
    monkeypatch.setenv("RIMLINE_URL", f"{service.url}/api")
    monkeypatch.setenv("RIMLINE_TOKEN", service.token)
    assert "RIMLINE_URL is the service's root" in rimline(*command, status=2)[1]


def test_a_run_restores_photos_that_the_store_has_lost(rimline, service, tmp_path):
    photo = write_photos(tmp_path, 1) / "000.png"
    rimline("run", photo, "--name", "lost", *CHEAP)
    FileStore(service.settings.storage).delete([digest(photo.read_bytes())])
    assert "000.png: its file is missing" in rimline("export", "lost", "-o", "a.jpg", status=2)[1]
    rimline("run", photo, "--name", "lost", "-o", "a.jpg", *CHEAP)
    assert (tmp_path / "a.jpg").exists()


def test_a_client_follows_a_private_stack_that_stops_and_moves(
    rimline, service, monkeypatch, tmp_path
):
    monkeypatch.setenv("RIMLINE_HOME", str(tmp_path))
    monkeypatch.setenv("RIMLINE_TOKEN", service.token)
    home, told = Home(tmp_path), []
    with ExitStack() as stack:

        def come_back(message):
            told.append(message)
            stack.enter_context(home.announcing(Running(moved, True)))

        moved = service.url.replace("127.0.0.1", "localhost")
        with home.announcing(Running(service.url, True)):
            client = stack.enter_context(Client(on_delay=come_back))
            client.status()
        assert client.status().dispatchers
    assert client.connection.url == moved
    assert told == ["Waiting to try again: the private service has stopped: start `rimline up`"]


@pytest.mark.parametrize(("earlier", "state"), [(0, "cancelled"), (1, "running")])
def test_ctrl_c_cancels_no_earlier_work(rimline, client, db, monkeypatch, tmp_path, earlier, state):
    def interrupt(*_):
        raise KeyboardInterrupt

    photos, named = write_photos(tmp_path, 2), ("--name", f"stopped{earlier}", *CHEAP)
    halt_admission(db)
    if earlier:
        rimline("submit", photos / "000.png", *named)
    monkeypatch.setattr(Client, "wait", interrupt)
    rimline("run", photos / "001.png", *named, status=130)
    assert client.batch(named[1]).state == state


def test_ctrl_c_cancels_no_batch_that_another_run_waits_for(
    rimline, client, db, monkeypatch, tmp_path
):
    def interrupt(*_):
        raise KeyboardInterrupt

    command = ["run", write_photos(tmp_path, 1), *CHEAP]
    halt_admission(db)
    monkeypatch.setattr(Client, "wait", interrupt)
    earlier = len(list(client.batches()))
    with subprocess.Popen([*RIMLINE, *command], stdout=subprocess.PIPE) as other:
        try:
            until(lambda: len(list(client.batches())) > earlier)
            assert "Another run waits" in rimline(*command, status=130)[1]
        finally:
            resume_admission(db)
        assert json.loads(other.communicate(timeout=60)[0])["contours"]


def test_a_second_up_does_not_pretend_to_take_other_settings(rimline, tmp_path):
    own_model(tmp_path / "own.npz")
    assert "another model" in rimline("up", "--model", "own.npz", status=2)[1]
    assert "keeps its settings" in rimline("up", "--port", "0")[1]


def test_run_survives_ctrl_c_and_sigkill_and_equals_extract(rimline, monkeypatch, tmp_path):
    photos, home = write_photos(tmp_path, 150), tmp_path / "home"
    monkeypatch.setenv("RIMLINE_HOME", str(home))
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    command = [*RIMLINE, "run", photos, "-o", "run.jsonl"]
    command += [*CHEAP, "--jobs", "1"]

    def done():
        try:
            with Client(patience=0) as client:
                return sum(batch.done for batch in client.batches())
        except ServiceError:
            return 0

    so_far = 0
    for how, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        with subprocess.Popen(command, stderr=subprocess.PIPE) as run:
            so_far = until(lambda least=so_far + 15: (now := done()) > least and now, 120)
            family = psutil.Process(run.pid).children(recursive=True)
            run.send_signal(how)
            assert run.wait(60) == status
        until(lambda family=family: not any(map(_lives, family)), 20)
        assert Home(home).running() is None
        assert not (tmp_path / "run.jsonl").exists()

    subprocess.run(command, check=True, timeout=200)
    rimline("extract", photos, "-o", "extract.jsonl", *CHEAP)
    assert (tmp_path / "run.jsonl").read_bytes() == (tmp_path / "extract.jsonl").read_bytes()
    assert not list(temporary.iterdir())
    log = (home / "logs/worker.log").read_text()
    assert set(re.findall(r"batch=(\d+) image", log)) == {"1"}
    assert log.count(" done with ") < 150 + so_far - 15  # It resumed, and did not start afresh.


def _lives(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
