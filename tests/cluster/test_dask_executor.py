import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from distributed import Client

import regcheck
from regcheck import RegcheckError, RowCheck
from regcheck.config.selection import configured_rules
from regcheck.core.options import Options
from regcheck.executors import dispatch
from regcheck.executors.choice import executor_for
from regcheck.run import lint_table

PRICE = Options(target="price")


def verdicts(report):
    assert not report.errors
    findings = [
        (f.rule, f.severity, f.message, f.help, f.columns, f.rows, f.row_count, list(f.labels), f.fingerprint)
        for f in report.findings
    ]
    return report.rows, report.rows_used, report.features, report.skipped, findings


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "regcheck", *map(str, arguments)], capture_output=True, text=True)


def lint_with(rules, source, address):
    return lint_table(source, replace(PRICE, scheduler=address), path="table", rules=rules)


def test_the_command_reports_a_folder_as_it_does_locally(folder, address):
    remote = command("lint", folder, "--no-config", "--target", "price", "--format", "json", "--scheduler", address)
    assert (remote.returncode, remote.stderr) == (1, "")
    found, local = json.loads(remote.stdout)["tables"][0], regcheck.lint(folder, target="price").to_dict()
    for finding in *found["findings"], *local["findings"]:
        del finding["data"]  # the same but for the order of the sums
    assert found == local
    rows = {finding["rule"]: sorted(finding["rows"]) for finding in found["findings"]}
    assert rows["sentinel-value"] == [18, 9_001, 19_501]
    assert rows["summary-row"] == [20_001]
    assert {"exact-dependency", "collinearity", "bad-value", "duplicate-rows", "rare-level"} <= set(rows)


def test_stats_and_the_rows_file_equal_the_local_ones(folder, address, tmp_path):
    figures = []
    for name, where in ("local.csv", []), ("remote.csv", ["--scheduler", address]):
        options = ["--no-config", "--target", "price", "--format", "json", "--per-row", tmp_path / name]
        figures.append(json.loads(command("stats", folder, *options, *where).stdout))
    for key in "rank", "r2", "sigma", "durbin_watson":
        assert figures[1][key] == pytest.approx(figures[0][key], rel=1e-9)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "remote.csv"), pd.read_csv(tmp_path / "local.csv"))


@pytest.mark.parametrize("where", ["address", "current client", "local scheduler"])
def test_a_dask_frame_gives_the_findings_and_labels_of_pandas(dirty, address, where):
    frame = dd.from_pandas(dirty, npartitions=10 if where == "local scheduler" else 3)
    if where == "current client":
        with Client(address):
            report = regcheck.lint(frame.persist(), target="price")
    else:
        report = regcheck.lint(frame, target="price", scheduler=address if where == "address" else None)
    assert verdicts(report) == verdicts(regcheck.lint(dirty, target="price"))
    assert ["house-12345"] in [finding.labels for finding in report.findings]


def test_a_frame_is_never_sent_to_the_client(address, monkeypatch):
    received = []
    monkeypatch.setattr(
        dispatch.Dispatcher, "_awaited", lambda _, future: received.append(future.result()) or received[-1]
    )
    frame = pd.DataFrame(np.random.default_rng(4).normal(size=(400_000, 3)), columns=["a", "b", "price"])
    report = regcheck.lint(dd.from_pandas(frame, 2), target="price", ignore=["duplicate-rows"], scheduler=address)
    assert report.rows_used == 400_000
    assert sum(map(len, received)) < frame.memory_usage().sum() / 5


def test_partitions_are_typed_as_one_table():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"y": rng.normal(size=600), "late": rng.normal(size=600).round(2).astype(str)})
    frame.loc[:9, "late"] = "unknown"
    frame["comma"] = [f"{n},{n + 100}" for n in rng.integers(1, 9, 599)] + ["2,5"]  # only the last shows the mark
    frame["plan"] = pd.Categorical(rng.choice(["a", "b"], 600))
    frame["vector"] = pd.array(rng.normal(size=(600, 2)).tolist(), pd.ArrowDtype(pa.list_(pa.float64())))
    pieces = [frame[:10], frame[:0], frame[10:300], frame[300:]]
    options = {"target": "y", "features": ["late", "comma", "plan", "vector"]}
    parted = dd.from_map(lambda at: pieces[at], range(len(pieces)), meta=frame[:0])
    assert verdicts(regcheck.lint(parted, **options)) == verdicts(regcheck.lint(frame, **options))
    assert regcheck.stats(parted, **options).coefficients == pytest.approx(
        regcheck.stats(frame, **options).coefficients
    )


def test_a_lone_file_is_retyped_on_its_worker(address, tmp_path, monkeypatch):
    monkeypatch.setattr("regcheck.readers.parquet.SMALL_TABLE", 0)  # so that it is typed by its head
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(9, 1, (9_000, 3)), columns=["a", "b", "price"])
    frame.loc[len(frame)] = frame.sum()
    frame.to_parquet(path := tmp_path / "one.parquet", index=False)
    report = regcheck.lint(path, target="price", scheduler=address)
    assert [(finding.rule, finding.rows) for finding in report.findings] == [("summary-row", [9_001])]
    assert verdicts(report) == verdicts(regcheck.lint(path, target="price"))


def test_a_test_split_is_held_against_its_training_folder(dirty, folder, address, tmp_path):
    test = dirty.iloc[:9_000].assign(
        living=lambda rows: rows.living + np.arange(5_000, 14_000) * (np.arange(9_000) % 100 == 0)
    )
    test.to_parquet(path := tmp_path / "test.parquet", index=False)
    options = {"target": "price", "against": folder, "select": ["extrapolation", "split-overlap"]}
    report = regcheck.lint(path, scheduler=address, **options)
    assert {finding.rule for finding in report.findings} == {"extrapolation", "split-overlap"}
    assert verdicts(report) == verdicts(regcheck.lint(path, **options))


def test_batches_are_read_by_the_workers_and_merged_in_order(folder, address):
    with executor_for(folder, Options(scheduler=address), None) as executor:
        seen = executor.reduce(["price"], lambda batch: [(batch.first_row, len(batch.data), os.getpid())], 500)
    starts, sizes, processes = np.transpose(seen)
    assert list(starts) == [1, *(1 + np.cumsum(sizes[:-1]))]
    assert sizes.sum() == 20_000
    assert os.getpid() not in processes


def test_a_third_party_check_may_hold_on_to_the_fit(folder, address):
    class Dear(RowCheck):
        name = "dear"

        def scanner(self, fit):
            return lambda rows: rows.top(rows.column("price") - fit.summary.centre[-1], above=100)

        def judge(self, fit, top):
            yield self.finding("note", f"{top.count} dear rows", rows=top.rows)

    report = lint_with([Dear()], folder, address)
    assert report.findings[0].rows
    assert verdicts(report) == verdicts(lint_with([Dear()], folder, None))


def test_a_plugin_that_the_workers_lack_is_named(folder, address, tmp_path, monkeypatch):
    (tmp_path / "client_only.py").write_text(
        "from regcheck import RowCheck\n"
        "class Count(RowCheck):\n"
        "    name = 'count'\n"
        "    def scan(self, rows): return len(rows)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RegcheckError, match=r"workers cannot load .*client_only"):
        lint_with([import_module("client_only").Count()], folder, address)


def test_a_worker_killed_in_mid_run_changes_nothing(folder, address, tmp_path):
    mark, client = tmp_path / "killed", os.getpid()

    class Fatal(RowCheck):
        name = "fatal"

        def scan(self, rows):
            if rows.numbers[0] > 10_000 and os.getpid() != client:
                try:
                    mark.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

        def judge(self, fit, state):
            return []

    report = lint_with([*configured_rules(PRICE), Fatal()], folder, address)
    assert mark.exists()
    assert verdicts(report) == verdicts(regcheck.lint(folder, target="price"))


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler_is_an_error(folder, monkeypatch, listens):
    monkeypatch.setattr(dispatch, "CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) if listens else socket.socket() as unserved:
        if not listens:
            unserved.bind(("127.0.0.1", 0))
        with pytest.raises(RegcheckError, match="cannot reach a Dask scheduler"):
            regcheck.lint(folder, scheduler=f"tcp://127.0.0.1:{unserved.getsockname()[1]}")


def test_a_cluster_without_workers_is_an_error(folder, start_cluster, monkeypatch):
    monkeypatch.setattr(dispatch, "WORKERLESS_SECONDS", 0)
    with (
        start_cluster(n_workers=0) as empty,
        pytest.raises(RegcheckError, match="no workers"),
    ):
        regcheck.lint(folder, scheduler=empty.scheduler_address)


def test_a_table_that_cannot_be_split_is_refused(dirty, address, tmp_path):
    dirty[:50].to_csv(path := tmp_path / "houses.csv")
    for table in path, dirty[:50]:
        with pytest.raises(RegcheckError, match="cannot split"):
            regcheck.lint(table, scheduler=address)


def test_a_missing_extra_is_named(folder, address, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "regcheck.executors.dispatch")
    with pytest.raises(RegcheckError, match=r"pip install '.\[dask\]'"):
        regcheck.lint(folder, scheduler=address)


def test_a_local_run_does_not_import_dask(folder):
    code = f"import sys, regcheck; regcheck.lint({str(folder)!r}); sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
