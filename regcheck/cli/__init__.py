"""The `regcheck` command. Imports are most of a short run, so each subcommand loads only what it needs."""

import gc
import os
import sys

from regcheck.cli import process
from regcheck.cli.process import FAILED, INTERRUPTED


def main() -> None:
    for library in "OPENBLAS", "MKL":
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")  # the engine has its own threads
    gc.set_threshold(1_000_000)  # imports and wide tables make many objects and no garbage
    try:
        status = _run()
    except Exception as error:  # so little memory that the command did not load
        print(f"regcheck: error: cannot start: {error!r}", file=sys.stderr)
        status = FAILED
    gc.freeze()  # spares the collection of every module's objects at exit
    sys.exit(status)


def _run() -> int:
    process.exit_with(status := FAILED)
    try:
        process.tidy_up_when_cancelled()
        process.prepare_standard_output()
        bytes(30 * 2**20)  # once it has freed a block this large, glibc reuses smaller ones instead of mapping anew
        from regcheck.cli.commands import regcheck

        regcheck(prog_name="regcheck")
    except KeyboardInterrupt:
        status = INTERRUPTED
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else FAILED
    process.exit_with(status)
    return status
