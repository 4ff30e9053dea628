"""Running the reference scripts: U²-Netp as the peer, and the independent scorer."""

import json
import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # For the peer, as Rimline does for itself.


def peer_command(data: Path, images: Path) -> list[str]:
    return [sys.executable, str(data / "bench/peers.py"), "u2net", str(images)]


def run_peer(data: Path, images: Path, output: Path | None = None) -> float:
    """U²-Netp's CPU milliseconds an image. Its contours go to `output`."""
    done = subprocess.run(peer_command(data, images), capture_output=True, check=True)
    if output:
        output.write_bytes(done.stdout)
    return float(json.loads(done.stderr.splitlines()[-1])["cpu_ms_per_image"])


def independent_score(data: Path, results: Path, dataset: Path) -> dict[str, float]:
    command = [sys.executable, str(data / "bench/score.py"), str(results), str(dataset)]
    scores: dict[str, float] = json.loads(subprocess.check_output(command))
    return scores


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"
