"""The private stack's servers: where they come from, who runs them, and what they reopen."""

import os
import shutil
import socket
import subprocess

import psutil
import pytest

from benchmarks.service_rig import until
from rimline_services.client import Client
from rimline_services.stack import binaries
from rimline_services.stack.home import Home
from rimline_services.stack.stack import Stack
from rimline_store.errors import SettingsError
from rimline_store.settings import Settings
from tests.service.helpers import (
    CHEAP,
    ServersAlone,
    assert_as_extracted,
    hide_installed_servers,
    write_photos,
)


def postgres_of(settings):
    with ServersAlone(settings, lasting=True) as stack:
        servers = [psutil.Process(child.process.pid) for child in stack.children.values()]
        links = [link for server in servers for link in server.net_connections("inet")]
        # Postgres 14 sends statistics through a socket connected to itself, which hears no other.
        assert not [link for link in links if link.laddr != link.raddr]
        assert servers[0].uids().real != 0
        return stack.children["postgres"].command[0]


def test_with_none_installed_conda_forge_s_servers_are_used_and_kept(tmp_path, monkeypatch):
    tmp_path.chmod(0o700)
    settings = Settings(home=tmp_path / "my home", port=0, database_url=None, broker_url=None)
    with monkeypatch.context() as bare:
        hide_installed_servers(bare)
        downloaded = postgres_of(settings)
    assert downloaded.is_relative_to(settings.servers)
    version = (settings.home / "postgres/data/PG_VERSION").read_text()
    assert binaries.major_version(postgres_of(settings).parent, {}) == int(version)
    assert [path.stat().st_mode & 0o777 for path in (tmp_path, settings.home)] == [0o700] * 2


def test_a_home_that_was_copied_without_its_owners_and_modes_opens(tmp_path):
    settings = Settings(home=tmp_path / "home", port=0, database_url=None, broker_url=None)
    postgres_of(settings)
    shutil.unpack_archive(
        shutil.make_archive(tmp_path / "a", "zip", settings.home), tmp_path / "copy"
    )
    postgres_of(settings.model_copy(update={"home": tmp_path / "copy"}))
    assert (tmp_path / "copy/token").stat().st_mode & 0o777 == 0o600


def test_a_home_that_lost_its_empty_folders_opens_whole(tmp_path):
    settings = Settings(home=tmp_path / "home", port=0, database_url=None, broker_url=None)
    photos = write_photos(tmp_path, 1)
    with Stack(settings) as stack, Client(stack.url, stack.token) as client:
        batch = client.wait(client.submit(photos, CHEAP).batch)
    subprocess.run(["find", settings.home, "-type", "d", "-empty", "-delete"], check=True)
    with Stack(settings) as stack, Client(stack.url, stack.token) as client:
        assert_as_extracted(next(client.results(batch)), photos / "000.png")


def test_a_copy_of_a_running_home_leaves_the_original_alone(tmp_path):
    settings = Settings(home=tmp_path / "home", port=0, database_url=None, broker_url=None)
    with ServersAlone(settings, lasting=True, supervise=False) as original:
        subprocess.run(["cp", "-a", settings.home, tmp_path / "copy"], check=True)
        postgres_of(settings.model_copy(update={"home": tmp_path / "copy"}))
        assert all(child.alive for child in original.children.values())
        assert (settings.home / "sockets/redis/socket").exists()


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    settings, told = Settings(home=tmp_path, port=0, database_url=None, broker_url=None), []
    with ServersAlone(settings, lasting=True, tell=told.append):
        told.clear()
        monkeypatch.setattr("rimline_services.stack.stack.LEAST_ROOM", 2**62)
        until(lambda: told)
    assert told == [f"The disk that holds {tmp_path} is full: free some space"]


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(home=tmp_path, port=taken.getsockname()[1])
        with pytest.raises(SettingsError, match="try --port"), Stack(settings):
            pass


def test_postgres_is_installed_again_once_it_has_moved_and_other_files_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(binaries, "_installed_postgres", list)
    mine = ["postgresql-17/notes.txt", "downloads/notes.txt"]
    for name in mine:
        (tmp_path / "old" / name).parent.mkdir(parents=True)
        (tmp_path / "old" / name).write_text("mine")
    told, new = [], tmp_path / "new place"
    binaries.find_postgres(17, tmp_path / "old", {}, told.append)
    (tmp_path / "old").rename(new)
    for _ in range(2):
        folder = binaries.find_postgres(17, new, {}, told.append)
    assert len(told) == 2
    assert os.fsencode(new) in (folder / "postgres").read_bytes()
    assert [(new / name).read_text() for name in mine] == ["mine"] * 2


def test_a_folder_that_cannot_be_made_names_its_setting(tmp_path):
    (file := tmp_path / "file").touch()
    with pytest.raises(SettingsError, match="set RIMLINE_HOME"):
        Home(file / "home").create()
    with pytest.raises(binaries.StackError, match="set RIMLINE_SERVERS"):
        binaries.install("redis", file / "servers/redis", print)


def test_a_store_that_another_user_has_written_to_is_named(tmp_path, unprivileged):
    (tmp_path / "images/3f").mkdir(mode=0o555, parents=True)
    with unprivileged(), pytest.raises(SettingsError, match=r"images/3f: no permission.*chown"):
        Home(tmp_path).create()


def test_a_home_whose_path_is_not_text_is_named(tmp_path):
    settings = Settings(home=tmp_path / os.fsdecode(b"Jos\xe9"), port=0)
    with pytest.raises(binaries.StackError, match=r"UTF-8, unlike .*Jos"), Stack(settings):
        pass
