"""What the readers leave out reaches the report."""

import numpy as np
import pandas as pd
import pytest

import regcheck


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(20, 4, (80, 3)).round(1), columns=["a", "b", "y"])
    return frame.assign(y=(frame.y + frame.a).round(1))


@pytest.fixture
def lint(tmp_path):
    def lint(source):
        if isinstance(source, str):
            (tmp_path / "table.csv").write_text(source)
            source = tmp_path / "table.csv"
        report = regcheck.lint(source, target="y")
        told = [found for found in report.findings if found.rule in ("skipped-text", "bad-value")]
        return report.rows_used, [(str(found.severity), found.message) for found in told]

    return lint


def text(frame):
    return frame.to_csv(index=False, lineterminator="\n")


def test_a_clean_file_has_nothing_to_tell(lint, frame):
    assert lint("Title\n\n" + text(frame) + "\nSource: a survey\n") == (80, [])


def test_a_repeated_header(lint, frame):
    message = "the header stands again on line 32 and on 1 more line, and is left out with any title above it"
    assert lint(text(frame[:30]) + text(frame[30:60]) + text(frame[60:])) == (80, [("note", message)])


def test_a_header_among_the_rows_of_a_frame(lint, frame):
    joined = pd.concat([frame[:30], pd.DataFrame([list(frame)], columns=list(frame)), frame[30:]]).astype(str)
    assert lint(joined) == (80, [("note", "the header stands again in 1 row, left out here")])


def test_a_header_in_another_order_is_a_warning(lint, frame):
    message = "the header stands again in row 31 in another order: below it, a holds b"
    assert lint(text(frame[:30]) + text(frame[30:][["b", "a", "y"]]))[1] == [("warning", message)]


def test_a_second_table(lint, frame):
    message = 'another table starts on line 63, with "Yearly {0}"; only the table above it is read'
    assert lint(text(frame[:60]) + "\nYearly {0}\n" + text(frame[60:])) == (60, [("note", message)])


def test_units_and_flags(lint, frame):
    dressed = frame.assign(a=frame.a.map("{} kg".format), b=frame.b.astype(str) + ["", " p", "", "*"] * 20)
    told = [
        ("note", "the unit after each number is left out: a is in kg"),
        ("note", 'flags after the numbers of b are left out: "*" and "p"'),
    ]
    for source in dressed, text(dressed):
        rows, findings = lint(source)
        assert (rows, sorted(findings)) == (80, sorted(told))


def test_mixed_units_are_a_warning(lint, frame):
    rows, findings = lint(frame.assign(a=frame.a.astype(str) + [" kg", " kg", " kg", " g"] * 20))
    assert rows == 60
    assert [severity for severity, message in findings if ' g"' in message] == ["warning"]


def test_a_refused_target_shows_a_cell_at_fault(lint, frame):
    with pytest.raises(regcheck.RegcheckError, match='"3 to 5"'):
        lint(frame.assign(y=["1", "2", "6", "3 to 5"] * 20))
