"""The private stack's servers: where they come from, who runs them, and what they reopen."""

import os
import socket

import psutil
import pytest

from rimline_services.stack import binaries
from rimline_services.stack.stack import Stack
from rimline_store.errors import SettingsError
from rimline_store.settings import Settings


class ServersAlone(Stack):
    def _add_services(self, listener):
        pass


def postgres_of(settings):
    with ServersAlone(settings, lasting=True) as stack:
        servers = [psutil.Process(child.process.pid) for child in stack.children.values()]
        assert not [c for server in servers for c in server.net_connections("inet")]
        assert servers[0].uids().real != 0
        return stack.children["postgres"].command[0]


def test_with_none_installed_conda_forge_s_servers_are_used_and_kept(tmp_path, monkeypatch):
    tmp_path.chmod(0o700)
    settings = Settings(home=tmp_path / "my home", port=0, database_url=None, broker_url=None)
    with monkeypatch.context() as bare:
        bare.setenv("PATH", os.devnull)
        bare.setattr(binaries, "POSTGRES_FOLDERS", ())
        downloaded = postgres_of(settings)
    assert downloaded.is_relative_to(settings.servers)
    version = (settings.home / "postgres/data/PG_VERSION").read_text()
    assert binaries.major_version(postgres_of(settings).parent, {}) == int(version)
    assert [path.stat().st_mode & 0o777 for path in (tmp_path, settings.home)] == [0o700] * 2


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(home=tmp_path, port=taken.getsockname()[1])
        with pytest.raises(SettingsError, match="try --port"), Stack(settings):
            pass
