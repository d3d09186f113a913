import regcheck


def test_a_far_row_stays_accepted_when_added_rows_change_its_rule(healthy, tmp_path):
    table, options = healthy(3000), {"target": "y", "baseline": tmp_path / "b.json", "name": "t"}
    table.loc[7, "y"] += 130
    options["select"] = rules = "influential-rows,target-outlier"
    before, after = (regcheck.lint(part, target="y", select=rules).findings for part in (table[:200], table))
    assert [found.rule for found in before + after] == ["influential-rows", "target-outlier"]
    regcheck.lint(table[:200], update_baseline=True, **options)
    assert regcheck.lint(table, **options).ok
    table.loc[7, "y"] += 1300
    assert not regcheck.lint(table, **options).ok
