"""A full disk, a cap on memory, and a job that is cancelled."""

import os
import resource
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from probe_rule import RULE

MB = 2**20
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems limit memory in other ways")


def limit(kind, size):
    return partial(resource.setrlimit, kind, (size, size))


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder := tmp_path_factory.mktemp("temporary")))
    return folder


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_report_that_is_cut_short_is_no_verdict(process, homes, monkeypatch, unbuffered):
    homes()
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with open("out.json", "w") as out:
        run = process("lint", "homes.csv", "--format", "json", stdout=out, preexec_fn=limit(resource.RLIMIT_FSIZE, 50))
    assert (run.returncode, run.stderr) == (2, "regcheck: error: File too large.\n")


def test_a_closed_standard_output_is_no_verdict(process, homes):
    homes()
    run = process("lint", "homes.csv", preexec_fn=partial(os.close, 1))
    assert (run.returncode, run.stderr) == (2, "regcheck: error: standard output is closed.\n")


@on_linux
@pytest.mark.parametrize("status", [0, 1])
def test_a_library_that_exits_gives_no_verdict(process, homes, install, status):
    install(RULE.format(f"ctypes.CDLL(None).exit({status})"))
    homes()
    assert process("lint", "homes.csv").returncode == 2


@on_linux
@pytest.mark.parametrize("megabytes", [24, 48, 72, 110, 160])
def test_a_cap_on_memory_gives_a_whole_report_or_a_failure(process, homes, megabytes):
    homes("homes.parquet", rows=20_000)
    run = process("lint", "homes.parquet", "--target", "price", preexec_fn=limit(resource.RLIMIT_DATA, megabytes * MB))
    assert run.returncode != 1
    assert run.returncode or "No findings" in run.stdout
    assert not any(blame in run.stderr for blame in ("damaged", "Traceback"))


def test_a_full_temporary_folder_is_named(process, homes, temporary, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    run = process("lint", "-", input=homes().to_csv(index=False), preexec_fn=limit(resource.RLIMIT_FSIZE, 1000))
    assert run.returncode == 2
    assert f"cannot write a temporary copy in {temporary}: file too large. Set TMPDIR" in run.stderr
    assert not os.listdir(temporary)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_cancelled_run_leaves_no_file(homes, temporary, number):
    """The pipe's copy and the draft of the output are both there while the table is still arriving."""
    os.mkfifo("homes.csv")
    command = ["regcheck", "stats", "homes.csv", "--target", "price", "--per-row", "out/rows.csv"]
    as_from_a_prompt = partial(signal.signal, number, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=as_from_a_prompt) as run, open("homes.csv", "wb", buffering=0) as pipe:
        pipe.write(b"1,2\n" * MB)  # more than a pipe holds, so the copy has begun
        assert len([*temporary.iterdir(), *Path("out").iterdir()]) == 2
        run.send_signal(number)
    assert run.returncode == -number
    assert not [*temporary.iterdir(), *Path("out").iterdir()]
