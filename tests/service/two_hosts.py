"""Runs Compose's commands, settings and health checks as processes on two hosts.

`test_deployment` starts this inside the server's network namespace. It prints how many images
each of the two workers finished.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg
from obstore.store import S3Store

from benchmarks.service_rig import drawn_sources, until
from rimline_services.client import Client
from rimline_services.stack import binaries, servers
from rimline_services.stack.children import Child
from rimline_services.stack.home import Home
from rimline_store.settings import Settings
from tests.service.helpers import CHEAP, assert_as_extracted
from tests.service.test_deployment import S3, SECRETS, SERVER


class Deployment:
    def __init__(self, folder, cleanup):
        text = (folder / "compose.json").read_text()
        for host in ("postgres", "redis"):
            text = text.replace(f"@{host}:", f"@{SERVER}:")
        self.services = json.loads(text)["services"]
        self.home, self.cleanup = Home(folder / "server"), cleanup
        self.home.create()
        redis = binaries.find_redis(Settings().servers, print)
        self.path = os.pathsep.join(
            map(str, [Path(sys.executable).parent, redis.parent, os.defpath])
        )

    def details(self, service):
        given = self.services[service]["environment"]
        environment = {name: value for name, value in given.items() if value is not None}
        # OPENBLAS_CORETYPE changes the rounding, and results are compared with this process's.
        own = {k: v for k, v in os.environ.items() if k.startswith(("PYTHON", "OPENBLAS_CORETYPE"))}
        return {"env": {**environment, **own, "PATH": self.path}, "cwd": self.home.folder}

    def launch(self, child):
        child.start()
        self.cleanup.callback(child.kill)
        return child

    def start(self, service, name=None, before=()):
        command = [*before, *self.services[service]["command"]]
        return self.launch(Child(name or service, command, self.home.logs, self.details(service)))

    def run(self, service, command):
        return subprocess.run(command, capture_output=True, **self.details(service)).returncode == 0

    def healthy(self, service):
        return self.run(service, self.services[service]["healthcheck"]["test"][1:])

    def start_postgres(self):
        """What the official image makes of its settings: a role, a password and a database."""
        sockets = self.cleanup.enter_context(servers.socket_folder(self.home))
        postgres, url = servers.postgres(self.home, sockets, Settings(), print, self.cleanup)
        service = self.services["postgres"]
        postgres.command = [*postgres.command, *service["command"][1:], "-c", "listen_addresses=*"]
        rules = "local all all trust\nhost all all all scram-sha-256\n"
        (self.home.folder / "postgres/data/pg_hba.conf").write_text(rules)
        postgres.start()
        self.cleanup.callback(postgres.stop)

        def connected():
            with suppress(psycopg.OperationalError):
                return psycopg.connect(url, autocommit=True)

        with until(connected) as db:
            db.execute(
                "ALTER ROLE {POSTGRES_USER} PASSWORD '{POSTGRES_PASSWORD}'".format_map(
                    service["environment"]
                )
            )
            db.execute("CREATE DATABASE {POSTGRES_DB}".format_map(service["environment"]))

    def start_s3(self, weed):
        (data := self.home.folder / "s3").mkdir()
        keys = {"accessKey": S3["AWS_ACCESS_KEY_ID"], "secretKey": S3["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "rimline", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (data / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [weed, "mini", f"-dir={data}", f"-ip={SERVER}", f"-s3.config={data}/s3.json"]
        command += ["-master.telemetry=false", "-admin.ui=false", "-webdav=false"]
        details = {"env": {"HOME": str(data)}, "cwd": data}
        self.launch(Child("s3", command, self.home.logs, details))


def s3_objects():
    settings = {name.lower(): value for name, value in S3.items() if name.startswith("AWS_")}
    del settings["aws_allow_http"]
    store = S3Store("photos", config=settings, client_options={"allow_http": True})
    return len(store.list().collect())


def main(folder, weed, other_host):
    with ExitStack() as cleanup:
        deployment = Deployment(Path(folder), cleanup)
        deployment.start_s3(weed)
        deployment.start("redis")
        deployment.start_postgres()
        until(lambda: deployment.healthy("redis"))
        assert not deployment.healthy("worker")
        until(lambda: deployment.run("migrate", deployment.services["migrate"]["command"]), 120)
        deployment.start("api")
        # The other host has its own view of the files, in which the server's folder is empty.
        hidden = f'mount -t tmpfs none {deployment.home.folder} && cd / && exec "$@"'
        elsewhere = ["ip", "netns", "exec", other_host, "sh", "-c", hidden, "sh"]
        workers = [deployment.start("worker", "near"), deployment.start("worker", "far", elsewhere)]
        until(lambda: deployment.healthy("api"), 120)

        with Client("http://127.0.0.1:8470", SECRETS["RIMLINE_TOKEN"]) as client:
            batch, sources = client.open_batch("two hosts", CHEAP), list(drawn_sources(range(120)))
            client.upload(batch, sources)
            until(lambda: client.batch(batch).workers == 4, 120)
            deployment.start("dispatcher")
            for source, result in zip(sources, client.results(client.wait(batch)), strict=True):
                assert_as_extracted(result, source.read())
            assert deployment.healthy("dispatcher")
            assert deployment.healthy("worker")
            stored = s3_objects()
            client.delete(batch)
            assert (stored, s3_objects()) == (121, 1)
        print(json.dumps({w.name: w.log.read_text().count(" done with ") for w in workers}))


if __name__ == "__main__":
    main(*sys.argv[1:])
