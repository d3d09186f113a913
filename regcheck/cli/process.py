"""How the process ends. Status 0 and status 1 are verdicts, so nothing but a whole report may lead to them."""

import io
import os
import signal
import sys
from contextlib import suppress

from regcheck.core import scratch

FAILED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141  # exit statuses; the last two as a shell reports those signals


def exit_with(status: int) -> None:
    """Sets the status of any later call of C's `exit`. OpenBLAS makes one, with 1, when it is refused memory."""
    with suppress(ImportError, AttributeError, OSError, TypeError):  # not every system has these
        import ctypes

        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(status), None)  # the latest runs first


def tidy_up_when_cancelled() -> None:
    def end(number: int, _: object) -> None:
        scratch.remove_all()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # the first process of a container is spared the default action

    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup is respected
            signal.signal(number, end)


def prepare_standard_output() -> None:
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    if isinstance(sys.stdout.buffer, io.RawIOBase):  # under PYTHONUNBUFFERED, the rest of a short write is dropped
        sys.stdout = open(sys.stdout.fileno(), "w", 1, sys.stdout.encoding, closefd=False)  # noqa: SIM115
    sys.stdout.reconfigure(errors="backslashreplace")  # not every console can show R²
