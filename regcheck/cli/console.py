"""Reports go to standard output; errors and progress go to standard error."""

import os
import sys
import time
from contextlib import suppress

import click

from regcheck.core.errors import RegcheckError
from regcheck.core.limits import is_out_of_memory
from regcheck.core.plaintext import plain
from regcheck.core.urls import without_secrets

DEBUG = "REGCHECK_DEBUG"


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "") not in ("", "0"):
        return True
    return sys.stdout is not None and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def show(text: str) -> None:
    if sys.stdout is None:
        raise RegcheckError("standard output is closed.")
    try:
        click.echo(text, nl=False, color=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again as it exits
        raise


def tell(message: str) -> None:
    with suppress(OSError):  # a log that cannot be written must not change the verdict
        click.echo(f"regcheck: {plain(without_secrets(message))}", err=True)


def explained(error: BaseException) -> str:
    """What went wrong, for the user."""
    if os.environ.get(DEBUG):
        import traceback

        traceback.print_exception(error)
    if is_out_of_memory(error):
        return "out of memory."
    if isinstance(error, RegcheckError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"unexpected {type(error).__name__}: {error}. This is a bug; {DEBUG}=1 shows where."


class Progress:
    """One line that rewrites itself, on a terminal only, once the run has proved slow."""

    FIRST_DELAY = 1.0
    DELAY = 0.1

    def __init__(self) -> None:
        self.on = sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.due = time.monotonic() + self.FIRST_DELAY
        self.shown = False

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self.shown:
            self._write("")

    def rows(self, path: str, pass_number: int, rows: int) -> None:
        self.update(f"{path}: pass {pass_number}, {rows:,} rows")

    def update(self, text: str) -> None:
        if self.on and time.monotonic() >= self.due:
            self.due, self.shown = time.monotonic() + self.DELAY, True
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            self._write(plain(text)[1 - width :])

    def _write(self, text: str) -> None:
        click.echo(f"\r{text}\x1b[K", err=True, nl=False)
