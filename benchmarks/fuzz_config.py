"""Feed mutated configs and baselines to their loaders. Anything but success or a RegcheckError is a fault.

python benchmarks/fuzz_config.py [SECONDS] [SEED]
"""

import faulthandler
import os
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from regcheck.baseline.gate import Baseline
from regcheck.cli.jobs import Plan
from regcheck.config.file import load
from regcheck.config.selection import configured_rules
from regcheck.core.errors import RegcheckError

FIXTURES = Path(__file__).resolve().parent.parent / "tests/cli/version1"
HANG_SECONDS = 30
SIGNS = [*"[]{}:,-?*&!|>'\"%@`#\\\t\n\r\0 ", "\n  ", "\n- ", "---\n", "...\n", "<<: ", "&a ", "*a", "\ufeff", "\x85"]
VALUES = [
    *("", "~", "null", "off", "on", "no", "010", "1e-8", "1e999", "-1", ".nan", "nan", "inf", "9" * 5000, "auto", "²"),
    *("[]", "{}", "[[a]]", "[{a: b}]", "{a: [b]}", "{a: }", "[~]", "*a", "&a [x, y]", "&a {target: y}", "!!set {a}"),
    *(
        '"*"',
        '"**"',
        '"["',
        '"[z-a]"',
        '"~x"',
        "..",
        '"\\0"',
        '"\\ud800"',
        '"\\UFFFFFFFF"',
        "base64",
        "idna",
        "x" * 300,
    ),
]
KEYS = [
    *("path", "datasets", "rules", "select", "ignore", "version", "against", "baseline", "output", "format", "ridge"),
    *("encoding", "delimiter", "reported-r2", "fail_on", "severity", "ignore-columns", "collinearity", "<<", "[a]"),
]


def mutated(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        lines = content.split(b"\n")
        line, at = rng.randrange(len(lines)), rng.randrange(len(content) + 1)
        key, _, value = lines[line].partition(b":")
        match rng.randrange(8):
            case 0:
                content = content[:at] + rng.choice(SIGNS).encode() * rng.choice([1, 1, 2, 500]) + content[at:]
                continue
            case 1:
                content = content[:at] + rng.randbytes(rng.randrange(2)) + content[at + rng.randrange(12) :]
                continue
            case 2:
                lines.insert(rng.randrange(len(lines)), lines.pop(line) if len(lines) > 1 else b"")
            case 3:
                lines[line] = key[: len(key) - len(key.lstrip(b" -"))] + rng.choice(KEYS).encode() + b":" + value
            case 4:
                lines.insert(line, f"{'  ' * rng.randrange(3)}{rng.choice(KEYS)}: {rng.choice(VALUES)}".encode())
            case _:
                lines[line] = key + b": " + rng.choice(VALUES).encode() + b"," * value.endswith(b",")
        content = b"\n".join(lines)
    return content


def use_config(path: str) -> None:
    for job in Plan(load(path), {}).named([]):
        configured_rules(job.options)


def use_baseline(path: str) -> None:
    baseline = Baseline(path)
    baseline.update([], prune=True)


def main(seconds: int = 600, seed: int = 0) -> int:
    rng, end, outcomes = random.Random(seed), time.monotonic() + seconds, Counter[str]()
    config, baseline = (FIXTURES / "config.yml").read_bytes(), (FIXTURES / "baseline.json").read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")  # one level down, so that ".." stays in the scratch folder
        folder.mkdir()
        os.chdir(folder)
        while time.monotonic() < end and outcomes["faults"] < 10:
            use, original = (use_config, config) if rng.random() < 0.85 else (use_baseline, baseline)
            Path("input").write_bytes(content := mutated(original, rng))
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                use("input")
                outcomes["accepted"] += 1
            except RegcheckError:
                outcomes["refused"] += 1
            except Exception:
                outcomes["faults"] += 1
                print(content[:3000], traceback.format_exc(limit=-4), sep="\n", flush=True)
    print(", ".join(f"{outcomes[name]:,} {name}" for name in ("accepted", "refused", "faults")))
    return int(outcomes["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
