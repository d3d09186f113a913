import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from probe_rule import RULE

from regcheck.core.threads import cores


def on_a_terminal(*command, **env):
    reading, writing = pty.openpty()
    with subprocess.Popen(command, stdout=writing, stderr=writing, env=os.environ | {"TERM": "xterm"} | env):
        os.close(writing)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(reading, 4096):
                shown += chunk
    os.close(reading)
    return shown.decode()


def imported(process, *args):
    run = process(*args, env=os.environ | {"PYTHONVERBOSE": "1"})
    return {line.split("'")[1] for line in run.stderr.splitlines() if line.startswith("import '")}


@pytest.mark.parametrize("args", [["--help"], ["--version"], ["lint", "--help"]])
def test_help_loads_neither_numpy_nor_plugins(process, args):
    modules = imported(process, *args)
    assert "click" in modules
    assert not modules & {"numpy", "pluggy", "yaml", "regcheck_checks"}


def test_a_small_lint_loads_only_what_it_uses(process, homes):
    homes("homes.parquet")
    modules = imported(process, "lint", "homes.parquet", "--target", "price")
    assert "regcheck.run" in modules
    assert not modules & {"yaml", "pandas", "multiprocessing", "regcheck.reporters.sarif", "regcheck.cli.init"}


def test_colour_is_for_terminals(process, homes):
    homes(dependent=True)
    assert "\x1b[1;31merror\x1b[0m" in on_a_terminal("regcheck", "lint", "homes.csv")
    assert "\x1b[1" not in on_a_terminal("regcheck", "lint", "homes.csv", NO_COLOR="1")
    assert "\x1b" not in process("lint", "homes.csv").stdout


def test_progress_is_for_terminals(homes):
    homes()
    at_once = "from regcheck.cli import console, main; console.Progress.FIRST_DELAY = 0; main()"
    command = [sys.executable, "-c", at_once, "lint", "homes.csv"]
    assert "\rhomes.csv: pass 1, " in on_a_terminal(*command)
    assert subprocess.run(command, capture_output=True).stderr == b""


def test_standard_input(process, homes):
    run = process("lint", "-", input=homes(dependent=True).to_csv(index=False))
    assert "<stdin>:1: error exact-dependency" in run.stdout


def test_no_output_replaces_standard_input(process, homes):
    homes("homes.txt")
    with open("homes.txt") as file:
        assert "will not write" in process("lint", "-", "--output", "homes.txt", stdin=file).stderr


def test_a_console_that_lacks_a_character(process, homes):
    homes(λ=1)
    assert "\\u03bb is 1" in process("lint", "homes.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout


def test_a_closed_pipe_ends_quietly(process, homes):
    homes()
    reading, writing = os.pipe()
    os.close(reading)
    run = process("lint", "homes.csv", stdout=writing)
    os.close(writing)
    assert (run.returncode, run.stderr) == (141, "")


@pytest.mark.parametrize("count", [1, 16])
def test_ctrl_c_ends_quietly(homes, install, count):
    # Short sleeps, because a signal that comes just before a long one does not end it
    install(RULE.format("print('judging', flush=True); [time.sleep(0.01) for _ in range(6000)]"))
    for number in range(count):
        homes(f"{number}.csv")
    command = ["regcheck", "lint", *os.listdir(), "--output", "out.txt"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def as_from_a_prompt():  # a background job starts with the signal ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, process_group=0, preexec_fn=as_from_a_prompt, **pipes) as run:
        run.stdout.readline()
        os.killpg(run.pid, signal.SIGINT)
        assert (run.communicate(timeout=30)[1], run.returncode) == (b"", 130)
    assert len(os.listdir()) == count


@pytest.mark.skipif(sys.platform != "linux" or cores() < 2, reason="workers are forked on Linux with several cores")
def test_many_small_tables_share_the_cores_and_keep_their_order(process, homes, install):
    install(RULE.format("yield self.finding('note', str(os.getppid()))"))
    names = [f"{number}.csv" for number in range(12)]
    for number, name in enumerate(names):
        homes(name, rows=60_000 if number == 5 else 50 + number)
    run = process("lint", *names, "gone.csv", "--select", "probe", "--format", "json")
    tables = json.loads(run.stdout)["tables"]
    assert run.returncode == 2
    assert [(table["path"], table["rows"]) for table in tables] == [
        (name, 60_000 if number == 5 else 50 + number) for number, name in enumerate(names)
    ]
    assert [table["path"] for table in tables if table["findings"][0]["message"] == str(os.getpid())] == ["5.csv"]


def test_a_worker_that_dies_costs_no_table(process, homes, install):
    install(RULE.format(f"return [] if os.getppid() == {os.getpid()} else os._exit(9)"))
    for number in range(8):
        homes(f"{number}.csv")
    assert process("lint", *os.listdir(), "--select", "probe").stdout.endswith("No findings in 8 tables.\n")


@pytest.mark.parametrize("body", ["1 / 0", "sys.exit(0)"])
def test_a_crash_is_status_2(process, homes, install, body):
    install(RULE.format(body))
    homes()
    run = process("lint", "homes.csv", "--format", "json")
    assert run.returncode == 2
    assert json.loads(run.stdout)["errors"][0]["path"] == "homes.csv"
    assert "Traceback" not in run.stderr


def test_completion_in_bash():
    script = """
        eval "$(regcheck completion bash)"
        COMP_WORDS=(regcheck lint --select collinearity,trace); COMP_CWORD=3
        _regcheck_completion regcheck
        echo "${COMPREPLY[@]}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True) == "collinearity,trace-rank\n"
