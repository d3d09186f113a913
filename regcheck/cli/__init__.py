"""The `regcheck` command. Imports are most of a short run, so each subcommand loads only what it needs."""

import gc
import io
import os
import sys

FAILED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141  # exit statuses; the last two as a shell reports those signals


def main() -> None:
    for library in "OPENBLAS", "MKL":
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")  # the engine has its own threads
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    bytes(30 * 2**20)  # once it has freed a block this large, glibc reuses smaller ones instead of mapping each anew
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console can show R²
    try:
        from regcheck.cli.commands import regcheck

        regcheck(prog_name="regcheck")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # spares the collection of every module's objects at exit
