from collections.abc import Iterator
from itertools import chain

import numpy as np

from regcheck import Check, Finding, Fit, Mend
from regcheck_checks.leaks._encodings import encodings
from regcheck_checks.leaks._logarithms import logarithmic
from regcheck_checks.leaks._order import orders
from regcheck_checks.leaks._presence import presence
from regcheck_checks.leaks._sums import FEWEST_COPIES, FEWEST_SPARE_ROWS, copies, linear

SYMPTOMS = ("heteroskedasticity", "nonlinearity", "autocorrelation", "heavy-tails", "spurious-trend")
ROW_SYMPTOMS = ("influential-rows", "target-outlier")


class TargetLeak(Check):
    """Some features were made from the target, or a column's presence reveals it.

    An exact formula is an error. A nearly exact one warns when it also looks like bookkeeping, so that a model that
    is merely good is not reported:

    - R² above 1 − 1e-8; or
    - R² above 0.9998 from at most six columns, which make other informative features redundant; or
    - R² above 0.995 from at most six columns, all with a coefficient of 1 or −1, and other features idle.

    A formula must also hold without the 1% of rows that have the most extreme targets. Where the columns outnumber
    the rows, it must be closer than any choice of columns could be by chance. Series that only share a trend are no
    leak: in the order of `--time`, or of a column named like a date, the error drifts and the changes do not agree.
    Other leaks have a `cause`:

    - `log`: a product, a ratio, a power or a logarithm, among up to 200 columns. Rows with a zero are passed over,
      and it is enough that the formula holds in 60% of the others.
    - `order`: a rank, an id or any other column that sorts 30 rows or more as the target does, with up to 1% of
      exceptions. A target that grows smoothly, or with `--time` or a column named like a date, is a series and no leak.
    - `bins`: ranges of the target or a threshold, as numbers or text; or the target is bins of a column. The ranges
      must touch, which those of honest clusters do not. A target of two values is left to `separation`.
    - `copy`: a column equals the target in half of the rows, not counting values that fill over 5% of them.
    - `encoding`: a column is the mean of the target in each row's group, plain, smoothed or leave-one-out. The
      category need not be in the table. It is a note where the groups are so large that under 1% of the variance
      leaks. An encoding from other folds or earlier rows is honest, and is not reported. Without the category, one
      that leaves each row out needs about ten groups, and several hundred rows if the target has few values.
    - `presence`: being missing splits the target in two, or explains 60% of it. A column that is missing in the first
      periods, as a lag is, reveals no more than the date.

    **Why it matters.** The model scores well in every test, and fails where the column is not yet known.

    **Example.** `invoice = parts_cost + labour_cost`

    **Fix.** Drop the columns that are computed from the target, or that are recorded after it.
    `regcheck fix --unsafe` drops every column that the finding names, since the table cannot say which came first.

    **Reference.** Kaufman, Rosset and Perlich (2011), Leakage in data mining.
    """

    name = "target-leak"
    needs = ("target",)

    def skip_reason(self, fit: Fit) -> str | None:
        if reason := super().skip_reason(fit):
            return reason
        if fit.summary.count < FEWEST_SPARE_ROWS and not fit.linear.solution.residual_df:
            return "the fit has no residual degrees of freedom"
        return None

    def judge(self, fit: Fit) -> Iterator[Finding]:
        plain, named = fit.linear, set[str]()
        if fit.original and len(np.unique(fit.sample.values[fit.design.target_at])) < FEWEST_COPIES:
            plain = plain.stored  # on a short scale, the rows that stand apart may be all that disagree
        if not plain.centred.scaling.varies[fit.design.target_at]:
            return
        formulas = list(linear(plain)) or logarithmic(plain)
        for leak in chain(formulas, *(kind(plain) for kind in (copies, orders, encodings, presence))):
            if leak.cause == "presence" or not named.issuperset(leak.columns):
                named.update(leak.columns)
                yield self.finding(
                    leak.severity,
                    leak.message,
                    leak.remedy,
                    columns=leak.columns,
                    cause=leak.cause,
                    data={**leak.data, "target": fit.design.target},
                    pictures=[leak.picture] if leak.picture and (leak.cause or not fit.family) else None,
                    mends=[] if leak.severity == "note" or fit.options.formula else [Mend.drop(*leak.columns)],
                )

    def explains(self, mine: Finding, other: Finding) -> bool:
        """A leak bends the fit, and rows that obey it lie far off a line through no fault of their own."""
        if mine.cause == "presence" or mine.severity == "note":
            return False
        if other.rule in ROW_SYMPTOMS:
            return mine.cause in ("log", "order", "copy") and {*other.columns} <= {mine.data["target"], *mine.columns}
        return other.rule in SYMPTOMS or (other.rule == "separation" and set(mine.columns) >= set(other.columns))
