import gc

import regcheck


def test_a_fit_is_freed_without_the_collector(healthy, rng):
    """The command seldom collects, so a cycle would keep the arrays of every table that it has linted."""
    table = healthy(9000).assign(near=lambda t: t.a + rng.normal(0, 0.01, 9000), square=lambda t: t.b**2)
    table.loc[::400, "b"] = -999
    gc.collect()
    gc.disable()
    try:
        before = sum(type(found) is regcheck.Fit for found in gc.get_objects())
        assert len(regcheck.lint(table, target="y").findings) > 1
        assert sum(type(found) is regcheck.Fit for found in gc.get_objects()) == before
    finally:
        gc.enable()
