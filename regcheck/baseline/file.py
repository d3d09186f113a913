"""The baseline's file: its format, and an update that loses nothing."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from regcheck.baseline.entries import Entry
from regcheck.core.errors import RegcheckError

VERSION = 2  # version 1 lacks the profiles and each finding's reach and strength
PATIENCE = 30  # seconds; an update holds the lock for a few milliseconds


class Content(NamedTuple):
    entries: list[Entry]
    profiles: list[dict[str, Any]]  # each with the `path` of its table; only those of linted tables are ever parsed


def read(path: str) -> Content:
    try:
        content = json.loads(Path(path).read_bytes())
        if not isinstance(content, dict) or not isinstance(content.get("findings"), list):
            raise ValueError("it has no list of findings")
        if content.get("version") not in (1, VERSION):
            raise ValueError(f"its version is {content.get('version')}, not 1 or {VERSION}")
        profiles = content.get("profiles", [])
        if not (
            isinstance(profiles, list)
            and all(isinstance(own, dict) and isinstance(own.get("path"), str) for own in profiles)
        ):
            raise ValueError("its profiles do not each name a table")
        return Content([Entry.parsed(number, item) for number, item in enumerate(content["findings"], 1)], profiles)
    except FileNotFoundError:
        raise RegcheckError(f"the baseline {path} does not exist. Write it with --update-baseline.") from None
    except OSError as error:
        raise RegcheckError(f"cannot read the baseline {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise RegcheckError(f"{path} is not a baseline that this release can read: {error}.") from None


def text(content: Content) -> str:
    """The findings first, for the reviewer. Then the profiles, with a line for each column."""
    findings = json.dumps([entry._asdict() for entry in sorted(content.entries)], indent=2, ensure_ascii=False)
    profiles = sorted(map(_profile, content.profiles))
    parts = f'"version": {VERSION}', f'"findings": {findings}', f'"profiles": {_lines(profiles, "[]")}'
    return _lines(parts, "{}") + "\n"


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Making a folder is atomic on every system, shared disks too."""
    lock, end = Path(os.path.realpath(path) + ".lock"), time.monotonic() + PATIENCE
    while True:
        try:
            lock.mkdir(parents=True)
            break
        except FileExistsError:
            if time.monotonic() > end:
                raise RegcheckError(f"another run is updating {path}. If none is, remove the folder {lock}.") from None
            time.sleep(0.02)
        except OSError as error:
            raise RegcheckError(f"cannot write {path}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.rmdir()


def _profile(profile: dict[str, Any]) -> str:
    def value(key: str) -> str:
        return _lines(list(map(_compact, profile[key])), "[]") if key in ("columns", "ties") else _compact(profile[key])

    return _lines([f"{_compact(key)}: {value(key)}" for key in profile], "{}")


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _lines(items: Any, brackets: str) -> str:
    return (
        brackets[0] + ",".join(f"\n{item}".replace("\n", "\n  ") for item in items) + "\n" * bool(items) + brackets[1]
    )
