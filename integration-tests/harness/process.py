"""A server process that can be started again, and whose every exit is accounted for."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Mapping, Optional, Sequence

DIE_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL")
SANITIZER_STATUS = 86
_SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:handle_abort=1",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
    "TSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:halt_on_error=1",
}
_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer:|: runtime error: ")
_EXIT_TIMEOUT_S = 60

# The kernel kills a child when the thread that started it ends, so one lasting thread starts all.
_starter = ThreadPoolExecutor(max_workers=1)
_started: set["Process"] = set()


class ProcessFailed(AssertionError):
    """A server crashed, hung on its way out, or exited when nobody asked it to."""


def raise_on_crash() -> None:
    """Fails if any process died of a signal that we did not send, or of a sanitizer report."""
    for process in list(_started):
        process.raise_on_crash()


class Process:
    """Output of all its runs goes to one file. It dies with the harness, even on kill -9."""

    def __init__(self, name: str, log_path: Path) -> None:
        self.name = name
        self.log_path = log_path
        self.paused = False
        # Words to put before the command, such as `ip netns exec NAME` or `prlimit ...`.
        self.wrapper: list[str] = []
        self._child: Optional[subprocess.Popen[bytes]] = None
        self._run_log_start = 0
        log_path.parent.mkdir(parents=True, exist_ok=True)
        log_path.touch()

    def __repr__(self) -> str:
        return self.name

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} is not running"
        return self._child.pid

    @property
    def running(self) -> bool:
        child = self._child
        return child is not None and child.poll() is None

    def memory_bytes(self, field: str = "VmRSS") -> int:
        """A figure of /proc/PID/status: by default what is resident, and VmHWM for its peak."""
        found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{self.pid}/status").read_text())
        assert found
        return int(found[1]) * 1024

    def spawn(self, command: Sequence[str], env: Optional[Mapping[str, str]] = None) -> None:
        assert not self._child, f"{self.name} was started and has not been stopped"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("KAFKA_")}

        def start() -> "subprocess.Popen[bytes]":
            with self.log_path.open("ab") as log:
                return subprocess.Popen(
                    [*DIE_WITH_PARENT, *self.wrapper, *command],
                    env={**_SANITIZER_OPTIONS, **inherited, **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )

        self._run_log_start = self.log_path.stat().st_size
        self._child = _starter.submit(start).result()
        _started.add(self)

    def send_signal(self, number: signal.Signals) -> None:
        if not self.running:
            raise self._failure(f"had already exited with status {self.wait_exit()}")
        os.kill(self.pid, number)

    def kill(self) -> None:
        """kill -9. The process is gone when this returns."""
        _started.discard(self)
        self.send_signal(signal.SIGKILL)
        self._reap()

    def pause(self) -> None:
        """SIGSTOP. The process is frozen when this returns."""
        self.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self.paused = True

    def resume(self) -> None:
        self.send_signal(signal.SIGCONT)
        self.paused = False

    def stop(self) -> None:
        """SIGTERM, and fails unless the exit is clean."""
        if self.paused:
            self.resume()
        self.send_signal(signal.SIGTERM)
        self.wait_clean_exit()

    def wait_clean_exit(self) -> None:
        status = self.wait_exit()
        if not self.is_clean(status):
            raise self._failure(f"answered SIGTERM with status {status}")

    def is_clean(self, status: int) -> bool:
        return status == 0

    def wait_exit(self) -> int:
        """Waits for an exit that the caller expects, and returns its status. A crash fails."""
        status = self._reap()
        if status < 0:
            raise self._failure(f"died of {signal.Signals(-status).name}")
        if _SANITIZER_REPORT.search(self.log()):
            raise self._failure("has a sanitizer report")
        return status

    def raise_on_crash(self) -> None:
        child = self._child
        status = child.poll() if child else None
        if status is not None and (status < 0 or status == SANITIZER_STATUS):
            raise self._failure(f"crashed with status {self.wait_exit()}")

    @property
    def started(self) -> bool:
        """True from spawn() until the exit has been asked for or awaited."""
        return self._child is not None

    def log(self, all_runs: bool = False) -> str:
        """What the latest run has printed."""
        start = 0 if all_runs else self._run_log_start
        return self.log_path.read_bytes()[start:].decode(errors="replace")

    def log_tail(self, lines: int = 80) -> str:
        return "\n".join(self.log(all_runs=True).splitlines()[-lines:])

    def _reap(self) -> int:
        child = self._child
        assert child, f"{self.name} is not running"
        _started.discard(self)
        try:
            return child.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise self._failure(f"did not exit within {_EXIT_TIMEOUT_S} s") from None
        finally:
            child.kill()
            child.wait()
            self._child = None
            self.paused = False

    def _failure(self, what: str) -> ProcessFailed:
        return ProcessFailed(f"{self.name} {what}; {self.log_path} ends:\n{self.log_tail(60)}")
