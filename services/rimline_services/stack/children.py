"""A child process that can be restarted, and that does not outlive its parent for long."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

PR_SET_PDEATHSIG = 1
MAX_LOG_BYTES = 20 * 2**20

_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


@dataclass
class Child:
    name: str
    command: Sequence[str | Path]
    folder: Path
    """Holds its log and the record of its process id."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further arguments of `subprocess.Popen`."""
    stop_signal: signal.Signals = signal.SIGTERM
    orphan_signal: signal.Signals = signal.SIGKILL
    """What it gets when its parent is gone."""
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    @property
    def _record(self) -> Path:
        return self.folder / f"{self.name}.pid"

    @property
    def alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        """The calling thread must live as long as the child, since Linux ties the two."""
        self._end_leftover()
        if self.log.exists() and self.log.stat().st_size > MAX_LOG_BYTES:
            self.log.replace(self.log.with_suffix(".old"))
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches the parent, which stops these in order.
                preexec_fn=self._follow_parent,
                **self.details,
            )
        self.started = time.monotonic()
        pid = self.process.pid
        self._record.write_text(f"{pid} {psutil.Process(pid).create_time()}")

    def ask_to_stop(self) -> None:
        if self.process:
            self.process.send_signal(self.stop_signal)

    def stop(self, seconds: float = 20) -> None:
        self.ask_to_stop()
        self.wait(seconds)

    def wait(self, seconds: float) -> None:
        """Waits for the child to end, and kills it if it does not."""
        if self.process:
            try:
                self.process.wait(seconds)
            except subprocess.TimeoutExpired:
                self.kill()
            self._record.unlink(missing_ok=True)

    def kill(self) -> None:
        if self.process and self.alive:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").strip().splitlines() or ["no output"]
        telling = [line for line in lines[-5:] if "FATAL" in line] or lines
        return f"{self.name} stopped: {telling[-1].strip()} (see {self.log})"

    def _follow_parent(self) -> None:
        if _prctl:
            _prctl(PR_SET_PDEATHSIG, int(self.orphan_signal))

    def _end_leftover(self) -> None:
        """Ends what a killed stack left running. The start time guards against a reused id."""
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            pid, created = self._record.read_text().split()
            leftover = psutil.Process(int(pid))
            if leftover.create_time() == float(created):
                leftover.send_signal(self.orphan_signal)
                deadline = time.monotonic() + 10
                while leftover.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(0.02)
