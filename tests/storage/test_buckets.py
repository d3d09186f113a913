import json
import shutil
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake
from distributed import LocalCluster

import regcheck
from regcheck.core.options import Options
from regcheck.core.urls import is_url, shown
from regcheck.readers import Reader, open_table, opening, parquet
from regcheck.readers.places import ranges

WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "feather": lambda frame, path: frame.to_feather(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
}
SECRET = "wJalr/K7MDENG+bPxRfiCY"


def saved(frame, name):
    WRITERS[name.split(".")[1]](frame, name)
    return Path(name)


def figures(source, **options):
    return regcheck.stats(source, target="y", **options).to_dict()


@pytest.fixture
def faulty(healthy):
    return healthy().assign(total=lambda frame: frame.a + frame.b)


@pytest.mark.parametrize("suffix", [*WRITERS, "csv.gz", "csv.zip", "jsonl.xz"])
def test_every_format_reads_as_it_does_from_the_disk(bucket, healthy, suffix):
    path = saved(healthy(), f"a table #1 100%.{suffix}")
    assert figures(bucket.upload(path)) == figures(path)


def test_a_plugins_reader_is_given_a_local_copy(bucket, healthy, monkeypatch):
    reader = Reader("pickle", (".pkl",), lambda path, options: open_table(pd.read_pickle(path), options))
    monkeypatch.setattr(opening, "reader_by_suffix", lambda name: reader)
    (frame := healthy()).to_pickle("table.pkl")
    assert figures(bucket.upload(Path("table.pkl"))) == figures(frame)


@pytest.mark.parametrize("suffix", ["parquet", "feather", "csv"])
@pytest.mark.parametrize("has_room", [True, False])
def test_a_table_is_fetched_once_where_the_disk_has_room(bucket, healthy, monkeypatch, suffix, has_room):
    monkeypatch.setattr(ranges, "FIRST_IN_MEMORY", 0)
    monkeypatch.setattr(ranges, "MOST_IN_MEMORY", 6 * ranges.BLOCK)
    monkeypatch.setattr(ranges, "LEFT_FREE", 0 if has_room else 2**80)
    path = saved(healthy(60_000), f"table.{suffix}")
    table = open_table(bucket.upload(path), Options())
    for _ in range(2):
        cells = np.concatenate([batch.data["y"].to_numpy() for batch in table.batches(list("abcdy"))])
        assert cells.sum() == pytest.approx(getattr(pd, f"read_{suffix}")(path).y.sum(), rel=1e-12)
    assert (sum(bucket.server.sent) == path.stat().st_size) == has_room


def test_only_the_chosen_columns_of_parquet_are_fetched(bucket, rng):
    path = saved(pd.DataFrame(rng.normal(size=(40_000, 40))).add_prefix("x").rename(columns={"x0": "y"}), "t.parquet")
    assert figures(bucket.upload(path), features=["x20"])["rows"] == 40_000
    assert sum(bucket.server.sent) < path.stat().st_size / 4


def test_folders_and_globs(bucket, healthy, faulty, linted):
    for key in ("hive/year=2020/part-0.parquet", "hive/year=2021/part-0.parquet", "hive/_temporary/part-0.parquet"):
        bucket.put(key, faulty.to_parquet())
    for marker in ("hive/year=2020_$folder$", "hive/year=2021/", "hive/_SUCCESS"):
        bucket.put(marker, b"")
    for key in ("raw/a1.csv", "raw/b[2].csv", "raw/deep/er/a3.csv"):
        bucket.put(key, healthy(40).to_csv(index=False).encode())
    hive = {f"{bucket.url}/hive": (1000, "exact-dependency")}
    a1, b2, a3 = ({f"{bucket.url}/raw/{key}": (40,)} for key in ("a1.csv", "b[2].csv", "deep/er/a3.csv"))
    assert linted(f"{bucket.url}/hive/") == hive
    assert linted(bucket.url) == hive | a1 | b2 | a3
    assert linted(f"{bucket.url}/raw/*.csv") == a1 | b2
    assert linted(f"{bucket.url}/**/a?.csv") == a1 | a3
    assert linted(*b2) == b2


def test_the_config_and_against(bucket, healthy, faulty, linted):
    train, _ = bucket.put("train.parquet", faulty.to_parquet()), bucket.put("test/1.parquet", faulty.to_parquet())
    Path(".regcheck.yml").write_text(
        f"datasets:\n- {train}\n- path: {bucket.url}/test/*.parquet\n  against: {train}\n  exclude: [total]\n"
    )
    test = {f"{bucket.url}/test/1.parquet": (500, "split-overlap")}
    assert linted() == {train: (500, "exact-dependency")} | test
    assert linted(*test) == test
    assert regcheck.lint(faulty, against=train, select=["split-overlap"]).findings


def test_a_commit_that_touches_no_bucket_asks_none(healthy, linted, closed_port, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{closed_port}")
    Path(".regcheck.yml").write_text("datasets: [s3://far/away/*.csv, near.csv]")
    assert linted("--changed", str(saved(healthy(), "near.csv"))) == {"near.csv": (500,)}


def test_dask_workers_read_their_own_parts(bucket, healthy, monkeypatch):
    monkeypatch.setattr(parquet, "SMALL_TABLE", 0)
    frame = healthy(24_000)
    for part in range(3):
        bucket.put(f"parts/part-{part}.parquet", frame[8_000 * part :][:8_000].to_parquet(index=False))
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", n_workers=1, scheduler_kwargs=scheduler) as cluster:
        found = figures(f"{bucket.url}/parts", scheduler=cluster.scheduler_address)
    assert (found["rows"], found["r2"]) == (24_000, pytest.approx(figures(frame)["r2"], rel=1e-12))


def test_a_delta_table(bucket, healthy, linted, monkeypatch, closed_port):
    write_deltalake("lake", healthy().assign(shop=["a/b c", "d"] * 250), partition_by="shop")
    DeltaTable("lake").delete("shop = 'd'")
    url = bucket.upload(Path("lake"))
    shutil.rmtree("lake")
    assert linted(url) == {url: (250,)}
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{closed_port}")
    assert linted(f"{url}?endpoint_override={bucket.server.address}&scheme=http&region=us-east-1") == {url: (250,)}


@pytest.mark.parametrize("key", ["gone.parquet", "gone.csv", "gone/", "*.xlsx"])
def test_a_missing_object(bucket, cli, key):
    run = cli("lint", f"{bucket.url}/{key}")
    assert (run.exit_code, "no such object or folder" in run.stderr) == (2, True)


def test_a_missing_bucket_in_python():
    with pytest.raises(regcheck.RegcheckError, match="no such"):
        regcheck.lint("s3://no-such-bucket/table.csv")


def test_a_refused_key(bucket, cli, faulty):
    def check_keys(after):
        reset = f"http://{bucket.server.address}/moto-api/reset-auth"
        urlopen(Request(reset, after, {"Content-Type": "text/plain"})).close()

    bucket.put("table.parquet", faulty.to_parquet())
    check_keys(b"0")
    try:
        run = cli("lint", f"s3://WRONGKEYID:{SECRET}@{bucket.name}/table.parquet")
    finally:
        check_keys(b"inf")
    assert run.exit_code == 2
    assert run.stderr.startswith(f"regcheck: error: {bucket.url}/table.parquet: the storage refused access")


def test_an_unreachable_endpoint_costs_no_other_table(healthy, cli, closed_port, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{closed_port}")
    run = cli("lint", "s3://far/away.csv", str(saved(healthy(), "near.csv")), "--format", "json")
    assert (run.exit_code, len(json.loads(run.stdout)["tables"])) == (2, 1)
    assert "s3://far/away.csv: the storage cannot be reached" in run.stderr


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_a_connection_that_breaks_is_no_damaged_file(bucket, healthy, cli, suffix):
    url = bucket.upload(saved(healthy(30_000), f"table.{suffix}"))
    bucket.server.change = lambda body: body[: len(body) // 2] if sum(bucket.server.sent) > 600_000 else body
    run = cli("lint", url, "--target", "y")
    assert (run.exit_code, "stopped answering" in run.stderr, "damaged" in run.stderr) == (2, True, False)


def test_an_object_that_is_replaced_meanwhile(bucket, healthy):
    text = healthy(60_000).to_csv(index=False).encode()
    table = open_table(bucket.put("table.csv", text), Options())
    bucket.put("table.csv", text.replace(b"7", b"8"))
    with pytest.raises(regcheck.RegcheckError, match="changed while it was being read"):
        list(table.batches(["y"]))


@pytest.mark.parametrize("format", ["text", "json", "sarif", "github", "gitlab", "html"])
def test_no_report_holds_a_credential(bucket, faulty, cli, format):
    bucket.put("table.parquet", faulty.to_parquet())
    signed = f"s3://KEYID:{SECRET}@{bucket.name}"
    urls = [
        f"{signed}/table.parquet?region=us-east-1",
        f"{signed}/gone.csv",
        f"{bucket.url}/table.csv?X-Amz-Signature={SECRET}",
        f"https://{bucket.server.address}/table.csv?X-Amz-Signature={SECRET}",
    ]
    run = cli("lint", *urls, "--format", format)
    assert (run.exit_code, run.stderr.count("error: "), "exact-dependency" in run.stdout) == (2, 3, True)
    assert not any(part in run.output for part in ("KEYID", "wJalr", "K7MDENG"))


def test_python_holds_no_credential_either(bucket, faulty):
    url = bucket.put("table.parquet", faulty.to_parquet())
    assert regcheck.lint(url.replace("://", f"://KEYID:{SECRET}@"), select=["exact-dependency"]).path == url


def test_no_traceback_holds_a_credential(bucket):
    with pytest.raises(regcheck.RegcheckError) as caught:
        regcheck.lint(f"{bucket.url}/table.csv?token={SECRET} and spaces")
    assert "wJalr" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_sarif_names_a_remote_table_by_a_relative_path(bucket, faulty, cli):
    run = cli("lint", bucket.put("table.parquet", faulty.to_parquet()), "--format", "sarif")
    location = json.loads(run.stdout)["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == f"s3/{bucket.name}/table.parquet"


def test_an_output_is_never_a_url(bucket, healthy, cli):
    run = cli("lint", str(saved(healthy(), "near.csv")), "--output", f"{bucket.url}/report.txt")
    assert (run.exit_code, "an output is a local file" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("s3://id:a/b+c@bucket/key@2.csv?region=x", "s3://bucket/key@2.csv"),
        ("s3://id:a@b@bucket/key.csv", "s3://bucket/key.csv"),
        ("s3://bucket/at=10:30/me@work.csv", "s3://bucket/at=10:30/me@work.csv"),
        ("S3://bucket/year=202?/part-?.csv", "s3://bucket/year=202?/part-?.csv"),
        ("gs://anonymous@bucket/folder/", "gs://bucket/folder"),
        ("abfss://box@me.dfs.core.windows.net/a.csv?sv=1&sig=x/y", "abfss://box@me.dfs.core.windows.net/a.csv"),
    ],
)
def test_what_is_shown_of_a_url(given, expected):
    assert shown(given) == expected


@pytest.mark.parametrize("path", ["C://data/a.csv", "data/s3://a.csv", "what?x=1.csv", "-"])
def test_a_path_is_no_url(path):
    assert not is_url(path)
    assert shown(path) == path
