import pytest

import regcheck


def test_ambiguous_dates_order_the_rows_only_on_request(tmp_path):
    rows = (f"01/{at % 12 + 1:02}/{2000 + at // 12},{at * 7 % 13},{at * 5 % 11}\n" for at in range(60))
    path = tmp_path / "monthly.csv"
    path.write_text("month,x,y\n" + "".join(rows))
    notes = [found.message for found in regcheck.lint(path, target="y").findings if found.rule == "unused-column"]
    assert len(notes) == 1
    assert "the day or the month may come first" in notes[0]
    with pytest.raises(regcheck.RegcheckError, match="month is ambiguous"):
        regcheck.lint(path, target="y", time="month")
