from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from regcheck import Check, Finding, Fit, Floats, Regression, Relation, counted
from regcheck.pictures import (
    Evidence,
    Grid,
    Picture,
    most_inflated,
    ridge_path,
)
from regcheck_checks._words import formula, listing, number, share
from regcheck_checks.columns._severity import softened

CARRIED = 0.99  # of a group's variance, by the principal components that the finding offers
NOTICEABLE = 0.05  # degrees of freedom; a ridge that takes fewer is no remedy
MOST_COLUMNS, MOST_DIRECTIONS = 10, 7  # in the picture
MOST_TRACED = 50  # inflated terms; past this, a term that is already in a group is not traced again


@dataclass(eq=False)
class Cluster:
    worst: int  # a term
    relation: Relation  # of that term
    named: list[str]  # the table's columns in that relation
    sources: set[str]  # and in those that overlap it
    warns: bool

    @classmethod
    def of(cls, fit: Regression, term: int, warns: bool) -> "Cluster":
        design, relation = fit.design, fit.inflation.relation(term)
        named = design.sources_of([*fit.inflation.terms[term], *relation.columns])
        if design.absorbed and np.diag(fit.solution.scaling.correlation)[fit.inflation.terms[term]].min() < 0.5:
            named.append(design.absorbed)  # it takes most of this term's variance
        return cls(term, relation, named, set(named), warns)


class Collinearity(Check):
    """Some columns are nearly a linear function of each other.

    Each column has one variance inflation factor (VIF); a category has GVIF^(1/df), which does not depend on
    its reference level. Columns whose relations overlap are one finding: a warning from `max-vif`, a note from
    `note-vif`. Exact dependencies and rows that stand apart are taken out first, so neither shows up here. With
    `--ridge` the finding is a note, as it is with `--against` unless the training data has it too.

    **Why it matters.** A VIF of 100 makes a coefficient's standard error ten times as large, and its sign can
    flip with a few rows. Predictions suffer only where new rows break the relation.

    **Example.** `born ≈ 2023.5 - age (VIF 1,280)`

    **Fix.** Drop or combine columns, use their first principal components, or fit ridge with the λ that the
    finding offers. That λ is scikit-learn's `alpha`, chosen by cross-validation (GCV). Without a target, or where
    that would shrink nothing, it is the least that brings the weakest direction's VIF down to 10.

    **Reference.** Belsley, Kuh and Welsch (1980), Regression Diagnostics; Fox and Monette (1992), Generalized
    collinearity diagnostics.
    """

    name = "collinearity"
    needs_spare_rows = True
    max_vif: float = 100
    note_vif: float = 10

    def judge(self, fit: Fit) -> Iterator[Finding]:
        return softened(fit, self._find)

    def _find(self, fit: Regression) -> Iterator[Finding]:
        vif = np.nan_to_num([fit.inflation.vif(term) for term in range(len(fit.design.terms))])
        for cluster in self._clusters(fit, vif):
            yield self._report(fit, cluster, vif)

    def _clusters(self, fit: Regression, vif: Floats) -> list[Cluster]:
        """Trace each inflated term, the worst first, and join the relations of one severity that overlap."""
        terms, least = fit.design.terms, min(self.note_vif, self.max_vif)
        inflated = [term for term in np.argsort(-vif, kind="stable").tolist() if vif[term] >= least]
        clusters: list[Cluster] = []
        for term in inflated:
            warns = bool(vif[term] >= self.max_vif)
            homes = [cluster for cluster in clusters if terms[term].source in cluster.sources]
            if any(home.warns > warns or len(inflated) > MOST_TRACED for home in homes):
                continue
            cluster = Cluster.of(fit, term, warns)
            joined = [other for other in clusters if other.warns == warns and other.sources & cluster.sources]
            if joined:
                joined[0].sources = cluster.sources.union(*(other.sources for other in joined))
            clusters = [other for other in clusters if other not in joined[1:]] + [cluster] * (not joined)
        return clusters

    def _report(self, fit: Regression, cluster: Cluster, vif: Floats) -> Finding:
        design, worst = fit.design, vif[cluster.worst]
        columns = [column.name for column in design.roles.features if column.name in cluster.sources]
        members = [at for at, term in enumerate(design.terms) if term.source in cluster.sources]
        more = [name for name in columns if name not in cluster.named]
        message = f"{_relation(fit, cluster)} (VIF {number(worst)})"
        message += f"; {listing(more, 4)} {'is' if len(more) == 1 else 'are'} bound up with them" if more else ""

        own = [column for member in members for column in fit.inflation.terms[member]]
        variances = np.linalg.eigvalsh(fit.solution.scaling.total_correlation[np.ix_(own, own)])[::-1]
        components = min(len(own), int(np.searchsorted(np.cumsum(variances), CARRIED * len(own))) + 1)
        penalty = None if design.absorbed else _penalty(fit, cluster, worst)
        remedies = ["Drop some of them" if more or len(columns) == 1 else f"Drop {design.terms[cluster.worst].source}"]
        if components < len(own) and not cluster.sources.intersection(design.codings):
            remedies += [f"keep {counted(components, 'principal component')} ({share(CARRIED)} of their variance)"]
        if penalty and fit.options.ridge is None:
            remedies += [f"fit ridge with λ = {number(penalty, 2)}"]
        vifs = {design.terms[member].name: vif[member] for member in members[:100]}
        return self.finding(
            "warning" if cluster.warns else "note",
            message,
            f"Their coefficients suffer (standard errors up to {number(np.sqrt(worst), 2)} times as large), "
            f"while predictions may not. {listing(remedies, last='or')}.",
            columns=columns,
            data={"vif": vifs, "components": components, "lambda": penalty},
            pictures=[Picture(build, (tuple(columns),)) for build in (_variance_proportions, ridge_path)],
        )


def _relation(fit: Regression, cluster: Cluster) -> str:
    design, relation, worst = fit.design, cluster.relation, fit.design.terms[cluster.worst]
    others = [name for name in cluster.named if name != worst.source]
    if not others:
        return f"the dimensions of {worst.source} have nearly collapsed"
    if set(cluster.named).intersection(design.codings) or not relation.is_short:
        return f"{worst.name} is nearly determined by {listing(others)}"
    scale, centre, column = fit.solution.scaling.scale, fit.solution.scaling.centre, worst.columns[0]
    coefficients = [float(f"{value:.3g}") for value in relation.slopes * scale[column] / scale[relation.columns]]
    constant = centre[column] - centre[relation.columns] @ coefficients
    blur = scale[column] * np.sqrt(max(relation.unexplained, 1e-20))
    constant = round(constant, int(-np.floor(np.log10(blur)))) if abs(constant) > blur / 2 else 0
    labels = [design.labels[at] for at in relation.columns]
    return f"{worst.name} ≈ {formula(coefficients, labels, constant, digits=6)}"


def _penalty(fit: Regression, cluster: Cluster, vif: float) -> float:
    if fit.design.target and fit.ridge.trace(by_gcv := fit.ridge.by_gcv()) < fit.solution.rank - NOTICEABLE:
        return by_gcv
    scale, relation = fit.solution.scaling.scale, cluster.relation
    direction = np.append(relation.slopes / scale[relation.columns], 1 / scale[fit.inflation.terms[cluster.worst]])
    return float(fit.solution.weight / vif / (direction @ direction) * max(np.sqrt(vif / 10) - 1, 0.1))


def _variance_proportions(evidence: Evidence, sources: Sequence[str]) -> Grid | None:
    solution, design = evidence.solution, evidence.design
    columns = most_inflated(evidence, sources)
    if len(solution.singular) < 2 or not len(columns):
        return None
    parts = solution.whitener[:, columns[:MOST_COLUMNS]].T ** 2
    shares = parts / parts.sum(axis=1, keepdims=True)
    shown = np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[:MOST_DIRECTIONS])
    indices = solution.singular[0] / solution.singular[shown]
    caption = (
        "The share of each coefficient's variance that comes from each direction of the standardised features. "
        "Columns with large shares in the same weak direction are bound together."
    )
    if len(shown) < len(solution.singular):
        caption += f" Shown: the {len(shown)} of {len(solution.singular):,} directions that matter most to them."
    if len(columns) > MOST_COLUMNS:
        caption += f" Only the {MOST_COLUMNS} most inflated of {len(columns):,} columns are drawn."
    return Grid(
        "Variance proportions",
        caption,
        "Condition index of the direction",
        [f"{index:.3g}" if index < 999 else f"{index:.0e}".replace("+0", "").replace("+", "") for index in indices],
        [design.labels[column] for column in columns[:MOST_COLUMNS]],
        shares[:, shown],
    )
