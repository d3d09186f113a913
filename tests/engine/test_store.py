"""Text is parsed once, wherever its batches are kept."""

import pytest

import regcheck
from regcheck.executors import store
from regcheck.readers.kinds.typed import TypedTable


@pytest.fixture
def path(healthy, rng, tmp_path):
    table = healthy(60_000).assign(kind=rng.choice(["p", "q"], 60_000)).astype({"b": object})
    table.loc[59_000, "b"], table.loc[58_000:58_004, "a"] = "tbd", -999
    table.to_csv(tmp_path / "large.csv", index=False)
    return tmp_path / "large.csv"


@pytest.mark.parametrize(("in_memory", "left_free", "parses"), [(2**30, 0, 1), (2**20, 0, 1), (-(2**40), 2**80, 4)])
def test_memory_a_file_and_a_full_disk_give_the_same_report(path, monkeypatch, in_memory, left_free, parses):
    expected, calls, batches = regcheck.lint(path, target="y"), [], TypedTable.batches
    monkeypatch.setattr(store, "LARGEST_KEPT", in_memory)
    monkeypatch.setattr(store, "LEFT_FREE", left_free)
    monkeypatch.setattr(TypedTable, "batches", lambda table, names: calls.append(names) or batches(table, names))
    monkeypatch.setenv("TMPDIR", str(path.parent))
    assert regcheck.lint(path, target="y").to_dict() == expected.to_dict()
    assert [(f.rule, f.lines[0]) for f in expected.findings] == [("bad-value", 59_002), ("sentinel-value", 58_002)]
    assert len(calls) == parses
    assert list(path.parent.iterdir()) == [path]
