"""Whole-process time and peak memory of regcheck beside its peers, as Markdown tables. Linux and macOS."""

import argparse
import compileall
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
REGCHECK = str(Path(sys.executable).with_name("regcheck"))
TALL = ("clean", 1_000_000, 50, "parquet")
SMALL = ("clean", 1000, 10, "parquet")
TABLES = {
    "1,000 × 10 CSV": ("clean", 1000, 10, "csv"),
    "150,000 × 35 CSV": ("clean", 150_000, 35, "csv"),
    "1,200,000 × 42 Parquet": ("clean", 1_200_000, 42, "parquet"),
    "4,000,000 × 8 Parquet": ("clean", 4_000_000, 8, "parquet"),
    "25,000 × 850 Parquet": ("clean", 25_000, 850, "parquet"),
    "1,000,000 × 50 Parquet, dirty": ("dirty", 1_000_000, 50, "parquet"),
}
FRAME = """
import sys, time, pandas, regcheck
frame = pandas.read_parquet(sys.argv[1])
regcheck.lint(frame[:500], target="y")
start = time.perf_counter()
regcheck.lint(frame, target="y")
print(time.perf_counter() - start)
"""
READ = """
import os, sys, pyarrow.fs, pyarrow.parquet
s3 = pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"])
pyarrow.parquet.ParquetFile(s3.open_input_file(sys.argv[1].removeprefix("s3://")), pre_buffer=True).read()
"""
OWN_SERVER = {  # so that no client looks for keys or a region elsewhere
    "AWS_ACCESS_KEY_ID": "key",
    "AWS_SECRET_ACCESS_KEY": "secret",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "127.0.0.1",
}


def file(*recipe):
    """Made in another process, because a child's peak memory starts from its parent's."""
    return subprocess.check_output([sys.executable, HERE / "files.py", *map(str, recipe)], text=True).strip()


def lint(*arguments, command="lint"):
    return [REGCHECK, command, *arguments, "--target", "y", "--no-config"]


def accepted(path, baseline):
    run([*(command := lint(path, "--baseline", baseline)), "--update-baseline"])
    return command


def peer(name, path):
    return [sys.executable, HERE / "peers" / name, path, "y"]


def run(command, rest=0):
    """Seconds and peak megabytes."""
    time.sleep(rest)
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if command[0] == REGCHECK else (0,)):
        sys.exit(f"{command} ended with status {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def best(commands, repeats, rest=0):
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    runs = [[run(command, rest) for command in commands] for _ in range(repeats)]
    return [(min(seconds for seconds, _ in own), max(peak for _, peak in own)) for own in zip(*runs, strict=True)]


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def shown(result, base=None):
    return f"{result[0]:.2f} s, {result[1]:,.0f} MB" + (f" (**{result[0] / base[0]:.1f}×**)" if base else "")


def peers(repeats):
    header("Table", "regcheck", "polars + Cholesky", "pandas + SciPy QR", "statsmodels")
    for name, recipe in TABLES.items():
        path, is_clean = file(*recipe), recipe[0] == "clean"  # the first peer fails on a dependency
        scripts = ["cross_products.py"] * is_clean + ["qr.py", "ols.py"]
        ours, *others = best([lint(path), *(peer(script, path) for script in scripts)], repeats)
        row(name, shown(ours), *["fails"] * (not is_clean), *(shown(other, ours) for other in others))


def rested(repeats):
    """A virtual machine gives freed memory back to its host within seconds, and then pays more for each new page."""
    header("After a rest", "regcheck", "polars + Cholesky", "pandas + SciPy QR")
    for name, recipe in TABLES.items():
        if recipe[0] == "clean" and recipe[1] > SMALL[1]:
            commands = [lint(path := file(*recipe)), peer("cross_products.py", path), peer("qr.py", path)]
            ours, *others = best(commands, repeats, rest=5)
            row(name, shown(ours), *(shown(other, ours) for other in others))


def models(repeats):
    """pyfixest and glum must be installed."""
    header("Model", "regcheck", "The fit alone")
    panel, binary = file("panel", 1_000_000, 10, "parquet"), file("binary", 1_000_000, 30, "parquet")
    formula = f"y ~ {' + '.join(f'x{at}' for at in range(10))} | worker + firm"
    races = {
        "1,000,000 × 10, effects of 20,000 and 500 levels": (
            [REGCHECK, "lint", panel, "--formula", formula, "--no-config"],
            peer("effects.py", panel),
            "pyfixest",
        ),
        "1,000,000 × 30, logistic": (lint(binary, "--family", "binomial"), peer("logistic.py", binary), "glum"),
    }
    for name, (*commands, rival) in races.items():
        ours, theirs = best(commands, repeats)
        row(name, shown(ours), f"{rival}: {shown(theirs, ours)}")


def features(repeats):
    header("Run", "1,000 × 10", "1,000,000 × 50")
    with tempfile.TemporaryDirectory() as scratch:
        runs = {
            "`lint`": lambda recipe: lint(file(*recipe)),
            "`stats`": lambda recipe: lint(file(*recipe), command="stats"),
            "`stats --per-row`": lambda recipe: lint(
                file(*recipe), "--per-row", f"{scratch}/rows.csv", command="stats"
            ),
            "`stats --huber`": lambda recipe: lint(file(*recipe), "--huber", command="stats"),
            "`lint --against`, as many rows again": lambda recipe: lint(
                file(*recipe), "--against", file(*recipe, 10**6, 1)
            ),
            "`lint --baseline`": lambda recipe: accepted(file(*recipe), f"{scratch}/{recipe[1]}.json"),
            "`lint --formula`, with a log and a product": lambda recipe: [
                *(REGCHECK, "lint", file(*recipe), "--no-config", "--formula"),
                "y ~ log(x0) + x1 * x2 + " + " + ".join(f"x{at}" for at in range(3, recipe[2])),
            ],
            "`lint` on the dirty table": lambda recipe: lint(file("dirty", *recipe[1:])),
            "`fix` on the dirty table": lambda recipe: lint(
                file("dirty", *recipe[1:]), "--output", f"{scratch}/mended.parquet", command="fix"
            ),
            "`lint --format html`": lambda recipe: lint(file(*recipe), "--format", "html"),
            "`lint` on CSV": lambda recipe: lint(file(*recipe[:3], "csv")),
            "`lint` on Feather": lambda recipe: lint(file(*recipe[:3], "feather")),
        }
        for name, command in runs.items():
            row(name, *map(shown, best([command(SMALL), command(TALL)], repeats)))
    calls = [
        [float(subprocess.check_output([sys.executable, "-c", FRAME, file(*recipe)])) for _ in range(repeats)]
        for recipe in (SMALL, TALL)
    ]
    row("`regcheck.lint(frame)`, the call alone", *(f"{min(seconds):.3f} s" for seconds in calls))
    header("Reader", "1,000 × 10", "50,000 × 20")
    for suffix in "csv", "csv.gz", "jsonl", "dta", "xlsx":
        row(
            suffix,
            *map(shown, best([lint(file("clean", *shape, suffix)) for shape in ((1000, 10), (50_000, 20))], repeats)),
        )


def scaling(repeats):
    header("Run", "Time and memory", "Against")
    with tempfile.TemporaryDirectory() as scratch:
        many = [shutil.copy(file(*SMALL), f"{scratch}/{number}.parquet") for number in range(200)]
        pairs = {
            ("200 small files", "one file"): (lint(*many), lint(many[0])),
            ("All rules", "all but `broken-batch`"): (lint(file(*TALL)), lint(file(*TALL), "--ignore", "broken-batch")),
            ("30,000 levels", "the table without them"): (
                lint(file("levels", *TALL[1:]), "--categorical", "store"),
                lint(file(*TALL)),
            ),
            ("10,000,000 × 20 Parquet", "a tenth of the rows"): tuple(
                lint(file("clean", rows, 20, "parquet")) for rows in (10**7, 10**6)
            ),
        }
        for (name, against), commands in pairs.items():
            result, base = best(commands, repeats)
            row(name, shown(result, base), f"{against}: {shown(base)}")
    row("`--help`", shown(best([[REGCHECK, "--help"]], repeats)[0]), "")


def buckets(repeats):
    """Against moto's S3 server on this machine, which shares its cores."""
    import boto3

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(OWN_SERVER, AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}")
    header("In a bucket", "regcheck", "On disk", "pyarrow's read alone")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], **quiet) as server:
        try:
            time.sleep(3)  # for it to listen
            client = boto3.client("s3")
            client.create_bucket(Bucket="speed")
            for rows, columns in (1000, 10), (200_000, 20):
                client.upload_file(path := file("clean", rows, columns, "parquet"), "speed", "table.parquet")
                url = "s3://speed/table.parquet"
                results = best([lint(url), lint(path), [sys.executable, "-c", READ, url]], repeats)
                row(f"{rows:,} × {columns} Parquet", *map(shown, results))
        finally:
            server.terminate()


def main():
    parts = {part.__name__: part for part in (peers, rested, models, features, scaling, buckets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default, which writes 6 GB of data")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    for folder in "regcheck", "plugins":
        compileall.compile_dir(HERE.parent / folder, quiet=1)
    for name in options.parts or parts:
        parts[name](options.repeats)


if __name__ == "__main__":
    main()
