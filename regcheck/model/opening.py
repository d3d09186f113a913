"""From a source to its fit, for as long as the table can be read."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from regcheck.core.options import Options
from regcheck.executors import Progress
from regcheck.executors.choice import executor_for
from regcheck.model.first_pass import fit_table
from regcheck.model.regression import Regression
from regcheck.readers.table import settled

Result = TypeVar("Result")


def with_fit(
    source: Any,
    options: Options,
    use: Callable[[Regression], Result],
    progress: Progress | None = None,
    block_rows: int | None = None,
    precise: bool = False,
) -> Result:
    with np.errstate(all="ignore"), executor_for(source, options, progress) as executor:
        return settled(lambda: use(fit_table(executor, options, block_rows, precise)))
