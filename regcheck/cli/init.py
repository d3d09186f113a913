"""`regcheck init`: a first config, from the names and the first rows of the tables."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from glob import escape
from pathlib import Path
from typing import Any

import yaml

from regcheck.cli import console
from regcheck.cli.folders import tables_below
from regcheck.cli.guess import Guess, guess_roles
from regcheck.cli.jobs import STDIN
from regcheck.config.project import CONFIG_NAMES
from regcheck.config.validate import options_from
from regcheck.core.errors import RegcheckError, suggest
from regcheck.core.plaintext import counted, printable
from regcheck.core.urls import is_url, shown
from regcheck.core.writing import write

HEAD = """\
# "regcheck lint" checks these datasets. Paths are relative to this file, and may be globs.
# Every option of "regcheck lint --help" is a key, at the top level or in a dataset.
version: 1
fail-on: warning  # or note, or error

# To fail only on new findings and on a broken refresh, uncomment this and run "regcheck lint --update-baseline".
# baseline: .regcheck-baseline.json

# "regcheck rules" lists the rules, and "regcheck explain RULE" their options.
# rules:
#   heteroskedasticity: off
#   high-leverage: {severity: note, ignore-columns: [income]}

datasets:
"""


def run_init(paths: Sequence[str], given: Mapping[str, Any], *, force: bool) -> None:
    config = next((name for name in CONFIG_NAMES if os.path.lexists(name)), CONFIG_NAMES[0])
    if os.path.lexists(config) and not force:
        raise RegcheckError(f"{config} exists. To replace it, add --force.")
    if STDIN in paths:
        raise RegcheckError("a config cannot list standard input.")
    sources = list(dict.fromkeys(table for path in paths or ["."] for table in tables_below(path)))
    roles, unread = _read(sources, given, named=paths)
    for source, reason in unread.items():
        console.tell(f"left out {shown(source)}: {reason}")
    if not roles:
        raise RegcheckError("found no table to list. Name one: regcheck init PATH")
    target = given.get("target")
    if target and not any(found.named(target) for found in roles.values()):
        known = [name for found in roles.values() for name in found.columns]
        raise RegcheckError(f"no table has the column {target}.{suggest(target, known)}")

    lines = [line for source, found in roles.items() for line in _dataset(source, found, given)]
    lines += [printable(f"  # - path: {_scalar(_pattern(source))}  # {reason}") for source, reason in unread.items()]
    write(config, HEAD + "".join(f"{line}\n" for line in lines))
    then = "Run" if target else "Set each target there, then run"
    console.show(f"Wrote {config} with {counted(len(roles), 'dataset')}. {then}: regcheck lint\n")


def _read(
    sources: Sequence[str], given: Mapping[str, Any], named: Sequence[str]
) -> tuple[dict[str, Guess], dict[str, str]]:
    """The roles in each table, and why the others could not be read. A table that the user named must be readable."""
    options = replace(options_from(given), target=None)
    roles, unread = {}, {}
    with console.Progress() as progress:
        for source in sources:
            progress.update(shown(source))
            try:
                roles[source] = guess_roles(source, options)
            except RegcheckError as error:
                if source in named:
                    raise RegcheckError(f"{shown(source)}: {error}") from error
                unread[source] = str(error)
    return roles, unread


def _dataset(source: str, roles: Guess, given: Mapping[str, Any]) -> Iterator[str]:
    yield f"  - path: {_scalar(_pattern(source))}"
    target = roles.named(given.get("target"))
    if target:
        yield f"    target: {_scalar(target)}"
    elif roles.target:
        yield f"    # target: {_scalar(roles.target)}  # a guess; without a target, the rules about the fit are skipped"
    if identifiers := [name for name in roles.identifiers if name != target]:
        yield f"    exclude: {_list(identifiers)}  # these look like identifiers"
    if codes := [name for name in roles.codes if name != target]:
        yield f"    # categorical: {_list(codes)}  # if these numbers are codes"
    if roles.time and roles.time != (target or roles.target):
        yield f"    # time: {_scalar(roles.time)}  # if this orders the rows"
    if roles.group and roles.group != (target or roles.target):
        yield f"    # group: {_scalar(roles.group)}  # if rows with the same value belong together"
    if roles.key:
        yield f"    # key: {_list(roles.key)}  # if no two rows may share this"
    for key, value in given.items():
        if key != "target":
            yield f"    {key}: {_scalar(value)}"


def _pattern(source: str) -> str:
    if is_url(source):
        return shown(source)  # a config is committed, so it holds no credential
    path = Path(os.path.abspath(source))
    return escape(Path(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else source).as_posix())


def _list(names: Sequence[str]) -> str:
    return f"[{', '.join(map(_scalar, names))}]"


def _scalar(text: str) -> str:
    """On one line, and the same text to any YAML reader."""
    if re.fullmatch(r"\w[\w./-]*", text, re.ASCII) and text[0].isalpha() and yaml.safe_load(text) == text:
        return text
    return printable(yaml.dump(text, default_style='"', allow_unicode=True, width=float("inf")).rstrip("\n"))
