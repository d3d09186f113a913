"""What the command may write: never over an input."""

import os
from collections.abc import Iterable

from regcheck.cli.folders import real
from regcheck.cli.jobs import STDIN
from regcheck.config.project import CONFIG_NAMES
from regcheck.core.errors import RegcheckError
from regcheck.core.urls import is_url, shown
from regcheck.core.writing import is_stream
from regcheck.readers.formats import data_format

STDOUT = "-"


def check_output(path: str, inputs: Iterable[str], *, is_table: bool = False) -> None:
    """Refuse a path before any work is done for it."""
    if is_url(path):
        raise RegcheckError(f"cannot write to {shown(path)}: an output is a local file. Upload it afterwards.")
    if os.path.isdir(path) or not os.path.basename(path):
        raise RegcheckError(f"cannot write to '{path}': an output needs a file name.")
    if is_stream(path) and not os.path.isfile(path):
        return
    for source in inputs:
        if _overlaps(path, source):
            raise RegcheckError(f"will not write {path}: this run needs {'its input' if source == STDIN else source}.")
    if os.path.basename(path) in CONFIG_NAMES:
        raise RegcheckError(f"will not write {path}, which is the name of a config.")
    # As in "--output data/*.csv", where the shell makes the first table the output
    if not is_table and os.path.exists(path) and data_format(path):
        raise RegcheckError(f"will not write a report over {path}, which looks like data.")


def _overlaps(output: str, source: str) -> bool:
    if source != STDIN and real(output).is_relative_to(real(source)):
        return True
    try:  # hard links, names that differ in case, and a file on standard input
        return os.path.samestat(os.stat(output), os.stat(0 if source == STDIN else source))
    except OSError:
        return False
