import json
import re
from pathlib import Path

import pytest

import regcheck

HOSTILE = [
    "\x1b[2Jclear\n::error::b bidi\u202egnp",
    "::error file=x::y ##[error]z",
    "{0} 100%0A [click](https://example.com) <script>|`a`",
]


@pytest.fixture
def hostile(homes):
    homes("::a,b.parquet", **dict.fromkeys(HOSTILE, 7))
    return "::a,b.parquet"


def test_json_has_the_promised_keys(homes, tables):
    homes(sentinels=[9, 29])
    (table,) = tables("homes.csv", "--target", "price")
    (finding,) = table["findings"]
    assert (table["path"], table["rows"], table["rows_used"]) == ("homes.csv", 200, 200)
    assert finding.keys() >= {"message", "help", "cause", "fingerprint", "data"}
    wanted = {"rule": "sentinel-value", "severity": "warning", "rows": [10, 30], "lines": [11, 31], "row_count": 2}
    assert finding.items() >= wanted.items()


def test_sarif_is_what_github_needs(cli, homes, monkeypatch):
    Path(".git").mkdir()
    homes("my data/a.csv", sentinels=[9, 29]), homes("my data/b.parquet", sentinels=[9, 29])
    monkeypatch.chdir("my data")
    (run,) = json.loads(cli("lint", "a.csv", "b.parquet", "gone.csv", "--format", "sarif").stdout)["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places] == [
        ("my%20data/a.csv", 11),
        ("my%20data/b.parquet", 1),
    ]
    assert run["results"][1]["message"]["text"].endswith("Rows 10, 30.")
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}) == 2
    rules = run["tool"]["driver"]["rules"]
    assert rules[run["results"][0]["ruleIndex"]]["id"] == "sentinel-value"
    assert all(rule["help"]["text"] and 0 < len(rule["fullDescription"]["text"]) <= 1024 for rule in rules)
    assert run["invocations"][0]["executionSuccessful"] is False


def test_a_workbook_has_no_lines_on_a_code_host(cli, homes):
    homes(sentinels=[9, 29]).to_excel("homes.xlsx", index=False)
    assert cli("lint", "homes.xlsx", "--format", "github").stdout.startswith("::warning file=homes.xlsx,line=1,")


def test_gitlab(cli, homes):
    homes("a.csv", dependent=True), homes("b.csv", dependent=True)
    issues = json.loads(cli("lint", "./a.csv", "b.csv", "gone.csv", "--format", "gitlab").stdout)
    assert [(issue["check_name"], issue["severity"], issue["location"]["path"]) for issue in issues] == [
        ("exact-dependency", "critical", "a.csv"),
        ("exact-dependency", "critical", "b.csv"),
        ("regcheck-failed", "critical", "gone.csv"),
    ]
    assert len({issue["fingerprint"] for issue in issues}) == 3


def test_github_annotates_and_adds_to_the_summary(cli, homes):
    homes(sentinels=[9, 29])
    Path("summary.md").write_text("earlier\n")
    run = cli("lint", "homes.csv", "--format", "github", env={"GITHUB_STEP_SUMMARY": "summary.md"})
    assert run.exit_code == 1
    assert run.stdout.startswith("::warning file=homes.csv,line=11,title=sentinel-value::")
    summary = Path("summary.md").read_text()
    assert summary.startswith("earlier\n## regcheck")
    assert "| warning | sentinel-value | age " in summary


@pytest.mark.parametrize(
    "args",
    [
        *(["lint", "--format", name] for name in ("text", "json", "sarif", "gitlab")),
        ["lint", "--target", "##[\x1b[2J"],
        ["stats", "--target", "price"],
    ],
)
def test_nothing_commands_a_terminal_or_a_ci_log(cli, hostile, args):
    log = cli(*args, hostile).output
    assert "clear" in log
    assert not re.search(r"\x1b|\u202e|##\[|^\s*::", log, re.M)


def test_json_keeps_names_exact(hostile, tables):
    assert tables(hostile)[0]["features"][4:] == HOSTILE


def test_sarif_messages_hold_no_placeholder_or_link(cli, hostile):
    results = json.loads(cli("lint", hostile, "--format", "sarif").stdout)["runs"][0]["results"]
    text = " ".join(result["message"]["text"] for result in results)
    assert "{{0}}" in text
    assert r"\[click\](https" in text


def test_github_names_stay_text(cli, hostile):
    log = cli("lint", hostile, "--format", "github", env={"GITHUB_STEP_SUMMARY": "summary.md"}).stdout
    assert all(re.match(r"::warning file=[^:,]*%2Cb.parquet,line=1,title=[\w-]+::", line) for line in log.splitlines())
    assert "100%250A" in log
    assert not re.search(r"\x1b|##\[", log)
    summary = Path("summary.md").read_text()
    assert r"\<script\>\|\`a\`" in summary
    assert r"\[click\](https\://example.com)" in summary


def test_a_report_in_python(homes):
    frame = homes(sentinels=[9, 29], sold=lambda frame: frame.index.astype("datetime64[s]")).rename(index="h{}".format)
    report = regcheck.lint(frame, target="price")
    assert "Index labels h9, h29." in repr(report)
    table = report.to_frame()
    assert table[table.severity >= "warning"].rows.tolist() == [[10, 30]]
    with pytest.raises(AssertionError, match=r"1 warning\.\n.*sentinel-value") as raised:
        report.raise_for_findings()
    assert "unused-column" not in str(raised.value)
    assert raised.value.report is report


def test_a_clean_report_in_python(homes):
    report = regcheck.lint(homes(), target="price")
    report.raise_for_findings()
    assert report.to_frame().rule.tolist() == []
