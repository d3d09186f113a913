import os
import pickle
import re
import shutil
import subprocess
import sys
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner

import regcheck
from regcheck.cli.commands import regcheck as command
from regcheck.pictures import Axis
from regcheck.reporters import Outcome, html
from regcheck.reporters.html import view
from regcheck.reporters.html.album import Album, chart
from regcheck.reporters.html.scales import scale_for

HOUSES = Path(__file__).resolve().parents[2] / "examples" / "houses.csv"
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
NAMES = ["<script>alert(1)</script>", "$x$ & $\\y$", "::error"]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.elements = source, []
        self.feed(source)
        self.tags = {tag for tag, _ in self.elements}
        self.figures = re.findall(r"<figure>.*?</figure>", source, re.DOTALL)
        self.titles = [own["aria-label"] for tag, own in self.elements if tag == "svg"]
        self.plotted_text = [unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)", source)]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))


def table(rows=120, columns=3):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=frame.x0 + 2 * frame.x1 + rng.normal(size=rows))


def changed(frame, **cells):
    for column, (rows, value) in cells.items():
        frame.loc[rows, column] = value
    return frame


def oddly_named():
    frame = changed(table().assign(x1=lambda rows: rows.x0 + rows.x1 / 100), x2=([3, 50, 70], -999))
    return frame.set_axis([*NAMES, "y"], axis=1)


def charts(report, rule):
    finding = next(finding for finding in report.findings if finding.rule == rule)
    return [chart(picture) for picture in Album(report.evidence).proving(finding)]


@pytest.fixture
def lint(tmp_path, monkeypatch):
    """Frames and paths through the command line, to its exit status and its page."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        arguments = list(arguments)
        for at, frame in enumerate(arguments):
            if isinstance(frame, pd.DataFrame):
                arguments[at] = f"table{at}.parquet"
                frame.to_parquet(arguments[at])
        flags = ["lint", "--no-config", "--format", "html", "--output", "report.html"]
        result = CliRunner().invoke(command, [*flags, *map(str, arguments)], catch_exceptions=False)
        assert Path("report.html").exists(), result.stderr
        return result.exit_code, Page(Path("report.html").read_text())

    return run


def test_each_finding_stands_beside_its_picture_in_a_page_that_needs_nothing(lint):
    status, page = lint(HOUSES, "--target", "price")
    assert status == 1
    articles = re.findall(r"<article.*?</article>", page.source, re.DOTALL)
    assert {re.search("<code>(.*?)</code>", article)[1]: Page(article).titles for article in articles} == {
        "exact-dependency": ["Singular values"],
        "trace-rank": ["Singular values as the solver sees them"],
        "sentinel-value": ["price against age"],
        "unit-mismatch": ["price against lot_sqft"],
    }
    assert page.titles[4:] == ["Leverage against residual", "Residuals against fitted", "Normal quantile plot"]
    assert "scikit-learn cut-off" in page.plotted_text
    assert "Skipped: " in page.source
    assert page.source.count("regcheck fix mends this.") == 2
    assert "default-src 'none'" in page.source
    assert not re.search(r"https?:|@import| src=", page.source)
    ids = [own["id"] for _, own in page.elements if "id" in own]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', page.source)) <= set(ids)


def test_the_page_is_the_same_on_every_run_and_imports_no_pyplot(lint):
    code = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from regcheck.cli import main; main()"
    page = lint(table(), "--target", "y")[1]
    arguments = ["lint", "table0.parquet", "--target", "y", "--format", "html", "--output", "again.html"]
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert Path("again.html").read_text() == page.source
    assert "Nothing to report" in page.source
    assert "matplotlib.figure" in run.stdout.split()
    assert "matplotlib.pyplot" not in run.stdout.split()


def test_names_stay_text_inside_the_plots_too(lint):
    page = lint(oddly_named(), "--target", "y")[1]
    assert {"Variance proportions", "Ridge path"} <= set(page.titles)
    assert "script" not in page.tags
    assert "::" not in page.source
    assert {"<script>al…</script>", *NAMES[1:]} <= set(page.plotted_text)


@pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on PATH")
@pytest.mark.parametrize("width", [360, 1200])
def test_chromium_lays_the_page_out(lint, tmp_path, width):
    lint(oddly_named(), "--target", "y")
    # The page allows no script, so a frame around it does the measuring.
    (tmp_path / "frame.html").write_text(f"""<iframe src="report.html" width="{width}" height="800" onload="
        const page = this.contentDocument, all = tag => [...page.querySelectorAll(tag)];
        const box = element => element.getBoundingClientRect();
        const texts = all('svg text').map(text => [box(text), box(text.closest('svg'))]);
        document.body.textContent = [
            'overflow', page.documentElement.scrollWidth > {width},
            'scripts', page.scripts.length,
            'requests', this.contentWindow.performance.getEntriesByType('resource').length,
            'small', all('svg').filter(svg => box(svg).width < 250).length,
            'cut', texts.filter(([text, svg]) => text.left < svg.left - 1 || text.right > svg.right + 1).length,
            'points', all('use').filter(point => point.getBBox().width > 0).length > 300].join(' ')"></iframe>""")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --enable-logging=stderr"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", (tmp_path / "frame.html").as_uri()]
    run = subprocess.run([CHROMIUM, *flags.split(), *arguments], capture_output=True, text=True, timeout=120)
    assert "overflow false scripts 0 requests 0 small 0 cut 0 points true" in run.stdout
    assert ":CONSOLE" not in run.stderr  # a bad path, or a breach of the page's policy


def test_a_long_table_is_sampled_but_every_listed_row_is_drawn(lint):
    frame = changed(table(60_000), x2=(slice(None, None, 400), -999))
    frame.iloc[50_001:50_061] = frame.iloc[1:61].to_numpy()  # repeated rows are in no group, so they must be fetched
    page = lint(frame, "--target", "y")[1]
    listed = {row for finding in regcheck.lint(frame, target="y").findings for row in finding.rows[:100]}
    figure = page.figures[page.titles.index("Leverage against residual")]
    assert len(listed) >= 160
    assert figure.count("<use") == 1_500 + len(listed)
    assert "a sample of 1,500 of 59,850 rows" in figure
    assert "Not drawn" not in page.source
    assert len(page.source) < 2_000_000
    assert "Not drawn" in regcheck.lint(frame, target="y")._repr_html_()  # which makes no pass for them


def test_a_full_page_keeps_its_findings_and_says_what_it_left_out(monkeypatch):
    monkeypatch.setattr(view, "PAGE_BYTES", 100_000)
    source = html.render(Outcome([regcheck.lint(HOUSES, target="price")]))
    assert len(source) < 102_000
    assert source.count("<article") == 4
    assert "Leverage against residual" in Page(source).titles
    assert "Some pictures are left out" in source


@pytest.mark.parametrize(
    ("frame", "options", "title"),
    [
        (changed(table(), x0=(5, 40.0)), [], "Leverage by row"),
        (changed(table(), x0=(5, 1e300), y=(9, -1e300)), ["--target", "y"], "Leverage against residual"),
        (table() * 1e-300, ["--target", "y"], "Residuals against fitted"),
        (table(40, 1_000), ["--target", "y"], "Singular values"),
        (table().assign(y=lambda rows: rows.x0 - rows.x1), ["--target", "y"], "y against least squares"),
        (
            table().assign(guess=lambda rows: rows.x0),
            ["--target", "y", "--predictions", "guess"],
            "guess against least squares",
        ),
        (table(), ["--target", "y", "--ridge", "3"], "Ridge path"),
        (
            table(900).assign(shop=np.arange(900) % 300),
            ["--target", "y", "--categorical", "shop"],
            "Normal quantile plot",
        ),
    ],
    ids=["no target", "wild", "tiny", "wide", "exact", "predictions", "ridge", "absorbed"],
)
def test_awkward_tables_are_drawn(lint, frame, options, title):
    status, page = lint(frame, *options)
    assert status < 2
    assert title in page.titles
    assert not re.search(r"\b(nan|inf)\b", "".join(page.figures))


def test_several_tables_and_a_failure_share_a_page(lint):
    status, page = lint(table()[["x0", "x1"]], table().assign(x2=lambda rows: rows.x0 + rows.x1), "gone.csv")
    assert status == 2
    assert re.findall("<h2>(.*?)</h2>", page.source) == ["table0.parquet", "table1.parquet"]
    assert "<h3>gone.csv</h3>" in page.source
    assert "Incomplete" in page.source


def test_a_row_set_aside_is_placed_as_statsmodels_would_with_it_alone():
    frame = changed(table(), x0=([4, 5], [41.0, 47.0]))
    (chart,) = charts(regcheck.lint(frame, target="y", select=["influential-rows"]), "influential-rows")
    marks = next(series for series in chart.series if series.labels)
    assert sorted(marks.labels) == ["4", "5"]
    for label, leverage, residual in zip(marks.labels, marks.x, marks.y, strict=True):
        alone = frame.drop(9 - int(label))
        influence = sm.OLS(alone.y, sm.add_constant(alone.drop(columns="y"))).fit().get_influence()
        assert leverage == pytest.approx(influence.hat_matrix_diag[4])
        assert residual == pytest.approx(influence.resid_studentized_external[4])
    contour = next(series for series in chart.series if series.name == "Cook's distance 1")
    hat, studentized, df = contour.x[60], contour.y[60], 118 - 4
    assert studentized**2 * df / (df - 1 + studentized**2) * hat / (1 - hat) / 4 == pytest.approx(1)


def test_variance_proportions_and_the_ridge_path_match_their_definitions():
    frame = table().assign(x1=lambda rows: rows.x0 + rows.x1 / 100)
    grid, path = charts(regcheck.lint(frame, target="y"), "collinearity")
    x, y = (frame - frame.mean()).drop(columns="y"), frame.y - frame.y.mean()
    _, singular, right = np.linalg.svd(x / x.std(), full_matrices=False)
    parts = pd.DataFrame((right.T / singular) ** 2, x.columns).loc[grid.rows]
    np.testing.assert_allclose(grid.shares, parts.div(parts.sum(axis=1), axis=0), atol=1e-9)
    line = path.series[0]
    slopes = np.linalg.solve(x.T @ x + line.x[40] * np.eye(3), x.T @ y) * x.std() / y.std()
    assert line.y[40] == pytest.approx(slopes[line.name])


def test_a_report_pickles_without_its_table_and_draws_in_a_notebook():
    frame = changed(table(100_000), x2=([3, 50, 70], -999))
    pickled = pickle.dumps(regcheck.lint(frame, target="y"))
    assert len(pickled) < frame.memory_usage().sum() / 5
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        page = Page(pickle.loads(pickled)._repr_html_())
        assert matplotlib.rcParams["font.size"] == 30
    assert "y against x2" in page.titles
    assert not page.tags & {"html", "body", "meta"}
    (style,) = re.findall("<style>(.*?)</style>", page.source, re.DOTALL)
    selectors = [part.strip() for rule in re.findall(r"([^{}]+)\{", style) for part in rule.split(",")]
    assert all(selector.startswith((".regcheck", "@media")) for selector in selectors)


def test_without_matplotlib_the_command_stops_before_reading_and_a_notebook_shows_the_text(monkeypatch):
    report = regcheck.lint(HOUSES, target="price")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "regcheck.reporters.html.plots", raising=False)
    result = CliRunner().invoke(command, ["lint", "gone.csv", "--no-config", "--format", "html"])
    assert result.exit_code == 2
    assert "pip install '.[html]'" in result.stderr
    assert "gone.csv" not in result.stderr
    assert "total_sqft = living_sqft + basement_sqft" in report._repr_html_()
    assert "<svg" not in report._repr_html_()


@pytest.mark.parametrize(
    ("first", "last", "labels"),
    [
        ("1961-06-01", "1965-06-01", ["1962", "1963", "1964", "1965"]),
        ("2026-01-20", "2026-04-10", ["2026-02", "2026-03", "2026-04"]),
        ("2024-02-28", "2024-03-01", ["2024-02-28", "2024-02-29", "2024-03-01"]),
        ("2024-02-28 09:00", "2024-02-28 11:00", ["2024-02-28 09:00", "2024-02-28 10:00", "2024-02-28 11:00"]),
    ],
)
def test_an_axis_of_dates_has_its_ticks_on_the_calendar(first, last, labels):
    def days(text):
        return pd.Timestamp(text).timestamp() / 86_400

    ticks = scale_for(Axis("day", dates=True), np.array([days(first), days(last)])).ticks()
    assert list(ticks.values()) == labels
    assert list(ticks) == pytest.approx(list(map(days, labels)), abs=1e-9)
