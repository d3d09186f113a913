import numpy as np
import pandas as pd

import regcheck


def test_batches_and_profiles_are_those_of_a_local_run(address, rng, tmp_path):
    table = pd.DataFrame(rng.normal(50, 8, (40_000, 3)), columns=list("abc"))
    table["y"] = table.a + table.b + rng.normal(0, 4, len(table))
    table.loc[10_000:10_059, "c"] = 51.5
    table.loc[36_000:, "a"] *= 2.54
    gate = {"target": "y", "baseline": tmp_path / "baseline.json"}
    (folder := tmp_path / "table").mkdir()
    for number, rows in enumerate(np.split(table.index, 10)):
        if number == 9:
            assert regcheck.lint(folder, update_baseline=True, scheduler=address, **gate).ok
        table.loc[rows].to_parquet(folder / f"part.{number}.parquet", index=False)
    for options, expected in (
        ({"target": "y"}, [("broken-batch", 4000), ("broken-batch", 60)]),
        (gate, [("changed-column", 4000)]),
    ):
        remote, local = (regcheck.lint(folder, scheduler=where, **options).findings for where in (address, None))
        assert [(found.rule, found.row_count) for found in remote] == expected
        assert [found.message for found in remote] == [found.message for found in local]
