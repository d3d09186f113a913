from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regcheck import Check, Finding, Fit
from regcheck.algebra.inflation import MOST_NAMED, Relation
from regcheck_checks._words import counted, formula, listing, number, share

CARRIED = 0.99  # of a group's variance, by the principal components that the finding offers
MOST_TRACED = 50  # inflated terms; past this, a term that is already in a group is not traced again


@dataclass
class Cluster:
    worst: int  # a term
    relation: Relation  # of that term
    sources: set[str]
    warns: bool


class Collinearity(Check):
    """Some columns are nearly a linear function of each other.

    Each column has one variance inflation factor (VIF); a category has GVIF^(1/df), which does not depend on
    its reference level. Columns whose relations overlap are one finding: a warning from `max-vif`, a note from
    `note-vif`. Exact dependencies and rows that stand apart are taken out first, so neither shows up here. With
    `--ridge` the finding is a note.

    **Why it matters.** A VIF of 100 makes a coefficient's standard error ten times as large, and its sign can
    flip with a few rows. Predictions suffer only where new rows break the relation.

    **Example.** `born ≈ 2023.5 - age (VIF 1,280)`

    **Fix.** Drop or combine columns, use their first principal components, or fit ridge with the λ that the
    finding offers. That λ is scikit-learn's `alpha`: by cross-validation (GCV) when there is a target, and
    else the least that brings the weakest direction's VIF down to 10.

    **Reference.** Belsley, Kuh and Welsch (1980), Regression Diagnostics; Fox and Monette (1992), Generalized
    collinearity diagnostics.
    """

    name = "collinearity"
    needs_spare_rows = True
    max_vif: float = 100
    note_vif: float = 10

    def judge(self, fit: Fit) -> Iterator[Finding]:
        terms = fit.design.terms
        vif = np.nan_to_num([fit.inflation.vif(term) for term in range(len(terms))])
        inflated = [
            term for term in np.argsort(-vif, kind="stable").tolist() if vif[term] >= min(self.note_vif, self.max_vif)
        ]
        clusters: list[Cluster] = []
        for term in inflated:
            if len(inflated) > MOST_TRACED and any(terms[term].source in cluster.sources for cluster in clusters):
                continue
            relation, warns = fit.inflation.relation(term), bool(vif[term] >= self.max_vif)
            sources = {terms[member].source for member in [term, *relation.terms]} | _absorbed(fit, term)
            if any(terms[term].source in cluster.sources and cluster.warns > warns for cluster in clusters):
                continue
            joined = [cluster for cluster in clusters if cluster.warns == warns and cluster.sources & sources]
            for cluster in joined[1:]:
                clusters.remove(cluster)
            if joined:
                joined[0].sources = sources.union(*(cluster.sources for cluster in joined))
            else:
                clusters.append(Cluster(term, relation, sources, warns))
        for cluster in clusters:
            yield self._report(fit, cluster, vif)

    def _report(self, fit: Fit, cluster: Cluster, vif: np.ndarray) -> Finding:
        design, worst = fit.design, fit.design.terms[cluster.worst]
        columns = [column.name for column in design.roles.features if column.name in cluster.sources]
        members = [at for at, term in enumerate(design.terms) if term.source in cluster.sources]
        own = [column for member in members for column in fit.inflation.terms[member]]
        variances = np.linalg.eigvalsh(fit.solution.scaling.total_correlation[np.ix_(own, own)])[::-1]
        components = min(len(own), int(np.searchsorted(np.cumsum(variances), CARRIED * len(own))) + 1)
        named = {worst.source, *(design.terms[term].source for term in cluster.relation.terms)} | _absorbed(
            fit, cluster.worst
        )
        more = [name for name in columns if name not in named]
        message = f"{_relation(fit, cluster)} (VIF {number(vif[cluster.worst])})"
        message += f"; {listing(more, 4)} {'is' if len(more) == 1 else 'are'} bound up with them" if more else ""

        remedies = [f"Drop {worst.source}" if len(columns) > 1 and not more else "Drop some of them"]
        if components < len(own) and not any(name in design.codings for name in columns):
            remedies.append(
                f"keep the {counted(components, 'principal component')} with {share(CARRIED)} of their variance"
            )
        penalty = None if design.absorbed else _penalty(fit, cluster, vif[cluster.worst])
        if penalty and fit.options.ridge is None:
            remedies.append(f"fit ridge with λ = {number(penalty, 2)}")
        return self.finding(
            "warning" if cluster.warns and fit.options.ridge in (None, 0) else "note",
            message,
            f"Their coefficients suffer (standard errors up to {number(np.sqrt(vif[cluster.worst]), 2)} times as large), "
            f"while predictions may not. {listing(remedies, last='or')}.",
            columns=columns,
            data={
                "vif": {design.terms[at].name: vif[at] for at in members[:100]},
                "components": components,
                "lambda": penalty,
            },
        )


def _absorbed(fit: Fit, term: int) -> set[str]:
    """The absorbed category, if it takes most of this term's variance."""
    within = np.diag(fit.solution.scaling.correlation)[fit.inflation.terms[term]]
    return {fit.design.absorbed} if fit.design.absorbed and within.min() < 0.5 else set()


def _relation(fit: Fit, cluster: Cluster) -> str:
    design, relation, worst = fit.design, cluster.relation, fit.design.terms[cluster.worst]
    others = [*design.sources_of(relation.columns), *_absorbed(fit, cluster.worst)]
    if others == [worst.source]:
        return f"the dimensions of {worst.source} have nearly collapsed"
    if worst.coding or any(name in design.codings for name in others) or len(relation.columns) > MOST_NAMED:
        return f"{worst.name} is nearly determined by {listing(others)}"
    scale, centre, column = fit.solution.scaling.scale, fit.solution.scaling.centre, worst.columns[0]
    coefficients = np.array(
        [float(f"{value:.3g}") for value in relation.slopes * scale[column] / scale[relation.columns]]
    )
    constant = centre[column] - coefficients @ centre[relation.columns]
    blur = scale[column] * np.sqrt(max(relation.unexplained, 1e-20))
    constant = round(constant, int(-np.floor(np.log10(blur)))) if abs(constant) > blur / 2 else 0
    return f"{worst.name} ≈ {formula(coefficients.tolist(), [design.labels[at] for at in relation.columns], constant, digits=6)}"


def _penalty(fit: Fit, cluster: Cluster, vif: float) -> float:
    if fit.design.target:
        return fit.ridge.by_gcv()
    scale, relation = fit.solution.scaling.scale, cluster.relation
    length = np.sum((relation.slopes / scale[relation.columns]) ** 2) + np.sum(
        scale[fit.inflation.terms[cluster.worst]] ** -2.0
    )
    return float(fit.solution.weight / vif / length * max(np.sqrt(vif / 10) - 1, 0.1))
