"""docker-compose.yml, checked by Compose itself and then run as plain processes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rimline_services.stack.binaries import install
from rimline_store.settings import Settings

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "REDIS_PASSWORD": "r" * 20, "RIMLINE_TOKEN": "t" * 20}
SERVER, WORKER = "10.213.0.1", "10.213.0.2"
S3 = {
    "RIMLINE_STORAGE": "s3://photos/rimline",
    "AWS_ENDPOINT": f"http://{SERVER}:8333",
    "AWS_ALLOW_HTTP": "true",
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "rimline",
    "AWS_SECRET_ACCESS_KEY": "secret-of-the-test",
}


def tool(package, program):
    return install(package, Settings().servers / package, print) / "bin" / program


def compose_config(variables):
    command = [tool("docker-compose", "docker-compose"), "--env-file", os.devnull, "config"]
    return subprocess.run(
        [*command, "--format", "json"], cwd=ROOT, env=variables, capture_output=True, text=True
    )


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    answer = compose_config({name: value for name, value in SECRETS.items() if name != secret})
    assert answer.returncode
    assert secret in answer.stderr


def test_only_the_api_is_published_and_only_on_loopback():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    ports = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", [])]
    assert ports == [("api", "127.0.0.1")]
    assert {name for name, s in services.items() if "healthcheck" not in s} == {"migrate"}
    assert "container_name" not in services["worker"]  # It would forbid --scale.
    variables = {name for s in services.values() for name in s["environment"]}
    known = {f"RIMLINE_{field.upper()}" for field in Settings.model_fields}
    outside = {"RIMLINE_HOME", "RIMLINE_SERVERS", "RIMLINE_URL", "RIMLINE_PORT"}
    assert {name for name in variables if name.startswith("RIMLINE_")} == known - outside


@pytest.fixture
def hosts():
    """Two network namespaces joined by a cable, with no way out of them."""
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need root and iproute2")
    server, worker = names = [f"rimline-{os.getpid()}-{role}" for role in ("server", "worker")]
    if subprocess.run(["ip", "netns", "add", server], capture_output=True).returncode:
        pytest.skip("this machine allows no network namespaces")
    commands = [
        f"netns add {worker}",
        f"-n {server} link add cable type veth peer name cable netns {worker}",
    ]
    for name, address in zip(names, (SERVER, WORKER), strict=True):
        commands.append(f"-n {name} address add {address}/24 dev cable")
        commands += [f"-n {name} link set {device} up" for device in ("lo", "cable")]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


def test_a_worker_on_another_host_does_its_share_through_s3(hosts, tmp_path):
    (tmp_path / "compose.json").write_text(compose_config(SECRETS | S3).stdout)
    script = ["-m", "tests.service.two_hosts", tmp_path, tool("seaweedfs", "weed"), hosts[1]]
    command = ["ip", "netns", "exec", hosts[0], sys.executable, *script]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    shares = json.loads(done.stdout.splitlines()[-1])
    assert sum(shares.values()) == 120
    assert min(shares.values()) >= 20, shares
