import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("script", "phrases"),
    [
        ("pipeline_gate.py", ["LinearRegression ignores margin", "The gate passes"]),
        ("factor_regression.py", ["warning collinearity", "of 5 degrees of freedom"]),
        ("embedding_rank.py", ["healthy: effective rank 63", "the 64 dimensions of embedding span only 12"]),
    ],
)
def test_it_runs(script, phrases, capsys):
    runpy.run_path(str(EXAMPLES / script))
    output = capsys.readouterr().out
    assert [phrase for phrase in phrases if phrase not in output] == []


def test_the_python_page_runs():
    blocks = re.findall(r"```python\n(.*?)```", (EXAMPLES.parent / "docs/python.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec("".join(blocks), names)
    assert names["report"].ok
    assert names["check"].ok


def test_the_page_on_fitted_models_runs(capsys):
    exec(re.findall(r"```python\n(.*?)```", (EXAMPLES.parent / "docs/fitted.md").read_text("utf-8"), re.DOTALL)[0], {})
    assert "'np.log(area)': 0.859" in capsys.readouterr().out
