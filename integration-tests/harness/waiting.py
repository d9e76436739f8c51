"""Waiting on conditions. Timeouts only end a hang, so they are generous."""

import time
from typing import Callable, Optional, TypeVar

from harness.process import raise_on_crash

T = TypeVar("T")

TIMEOUT_S = 60.0


def wait_until(
    condition: Callable[[], Optional[T]], what: str = "", timeout_s: float = TIMEOUT_S
) -> T:
    """Polls until the condition returns something true, and returns that.

    A socket error counts as "not yet". A crash of any server ends the wait at once.
    """
    deadline = time.monotonic() + timeout_s
    pause_s = 0.002
    while True:
        raise_on_crash()
        try:
            result = condition()
            if result:
                return result
            last = repr(result)
        except OSError as error:
            last = repr(error)
        if time.monotonic() > deadline:
            raise AssertionError(
                f"waited {timeout_s:g} s for {what or 'a condition'}; last saw {last}"
            )
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.1)


def holds_for(seconds: float, condition: Callable[[], object], what: str = "") -> None:
    """Fails as soon as the condition is false. For showing that something does not happen."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        raise_on_crash()
        if not condition():
            raise AssertionError(f"no longer true: {what or 'the condition'}")
        time.sleep(0.05)
