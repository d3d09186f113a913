"""Where a code host shows a finding: a path from the repository's root, a line, and a lasting identity."""

import os
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from regcheck.core.finding import Finding
from regcheck.core.urls import is_url
from regcheck.reporters.outcome import Outcome


class Located(NamedTuple):
    finding: Finding
    path: Path  # absolute only when it lies outside the repository
    line: int
    fingerprint: str  # unique in the run, because code hosts merge equal ones


def located(outcome: Outcome) -> Iterator[Located]:
    seen: Counter[str] = Counter()
    for report in outcome.reports:
        path, has_lines = from_root(report.path), _is_text(report.path)
        for finding in report.findings:
            line = (finding.lines[0] if finding.lines else report.header_line) if has_lines else 1
            key = f"{path.as_posix()}\0{finding.rule}\0{finding.fingerprint}"
            seen[key] += 1
            yield Located(finding, path, line, sha256(os.fsencode(f"{key}\0{seen[key]}")).hexdigest()[:32])


def from_root(path: str) -> Path:
    if is_url(path):  # GitHub refuses a whole upload for one location that is no path
        return Path(path.replace("://", "/", 1))
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    # Links are followed last: a link inside the repository is the file that the code host knows.
    for whole in (Path(os.path.abspath(path)), Path(os.path.realpath(path))):
        if whole.is_relative_to(root):
            return whole.relative_to(root)
    return whole


def _is_text(path: str) -> bool:
    """As Git decides it. A workbook or a compressed file has lines for us, but none on a code host."""
    if not os.path.isfile(path):
        return True
    with open(path, "rb") as file:
        return b"\0" not in file.read(8000)
