from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from regcheck import Check, Design, Finding, Fit, Regression, Relation
from regcheck.pictures import Evidence, Grid, Picture, most_inflated, ridge_path
from regcheck_checks._words import formula, listing, number
from regcheck_checks.columns._advice import Adviser
from regcheck_checks.columns._products import Families
from regcheck_checks.columns._severity import TREES, is_penalised, softened

MOST_COLUMNS, MOST_DIRECTIONS = 10, 7  # in the picture
MOST_TRACED = 50  # inflated terms; past this, a term that is already in a group is not traced again
TWINS = 0.95  # a correlation that alone gives a VIF of 10


@dataclass(eq=False)
class Cluster:
    worst: int  # a term
    relation: Relation  # of that term
    named: list[str]  # the table's columns in that relation
    sources: set[str]  # and in those that overlap it
    warns: bool


class Collinearity(Check):
    """Some columns are nearly a linear function of each other.

    Each column has one variance inflation factor (VIF); a category has GVIF^(1/df), which does not depend on
    its reference level. Columns whose relations overlap are one finding: a warning from `max-vif`, a note from
    `note-vif`. Exact dependencies and rows that stand apart are taken out first, so neither shows up here. With
    `--ridge` or a penalised `model=` the finding is a note, as it is with `--against` unless the training data has
    it too. With `--learner trees` the rule is skipped. Under a `--family` the VIFs are those of the weighted fit.

    Powers and products, stored as columns or written in a formula, are collinear with their factors by design. They
    are judged as if centred, as are a formula's or a model's other terms of the same columns. Where they reach
    `max-vif` only for want of that, a note says so (`by-design`).

    **Why it matters.** A VIF of 100 makes a coefficient's standard error ten times as large, and its sign can
    flip with a few rows. Predictions suffer only where new rows break the relation.

    **Example.** `born ≈ 2023.5 - age (VIF 1,280)`

    **Fix.** The finding offers only what it has tried on the table: columns to drop or principal components where
    they cost nearly no leave-one-out R², and a ridge λ (scikit-learn's `alpha`) where that gains some. Otherwise
    keep the columns, and do not read their coefficients one by one.

    **Reference.** Belsley, Kuh and Welsch (1980), Regression Diagnostics; Fox and Monette (1992), Generalized
    collinearity diagnostics.
    """

    name = "collinearity"
    needs_spare_rows = True
    max_vif: float = 100
    note_vif: float = 10

    def skip_reason(self, fit: Fit) -> str | None:
        return TREES if fit.options.learner == "trees" else super().skip_reason(fit)

    def judge(self, fit: Fit) -> Iterator[Finding]:
        return softened(fit, partial(self._find, penalised=is_penalised(fit)))

    def _find(self, fit: Regression, penalised: bool) -> Iterator[Finding]:
        if (likelihood := fit.solution.likelihood) and likelihood.diverges:
            fit = fit.linear  # the separated rows have lost their weight, which feigns collinearity
        families = Families(fit, min(self.note_vif, self.max_vif))
        adviser = Adviser(families, penalised)
        for cluster in self._clusters(families):
            yield self._report(families, adviser, cluster)
        yield from self._by_design(families)

    def _clusters(self, families: Families) -> list[Cluster]:
        """Trace each inflated term, the worst first, and join the relations of one severity that overlap."""
        terms, vif, least = families.fit.design.terms, families.vif, min(self.note_vif, self.max_vif)
        inflated = [term for term in np.argsort(-vif, kind="stable").tolist() if vif[term] >= least]
        clusters: list[Cluster] = []
        for term in inflated:
            warns, is_crowded = bool(vif[term] >= self.max_vif), len(inflated) > MOST_TRACED
            homes = [cluster for cluster in clusters if terms[term].source in cluster.sources]
            if any(home.warns > warns or is_crowded for home in homes):
                continue
            cluster = _traced(families, term, warns)
            cluster.sources.update(
                _twins(families, term, [at for at in inflated if (vif[at] >= self.max_vif) == warns])
            )
            joined = [other for other in clusters if other.warns == warns and other.sources & cluster.sources]
            if joined:
                joined[0].sources = cluster.sources.union(*(other.sources for other in joined))
            clusters = [other for other in clusters if other not in joined[1:]] + [cluster] * (not joined)
        return clusters

    def _report(self, families: Families, adviser: Adviser, cluster: Cluster) -> Finding:
        design, vif = families.fit.design, families.vif
        columns = _in_order(design, cluster.sources)
        members = [at for at, term in enumerate(design.terms) if term.source in cluster.sources]
        more = [name for name in columns if name not in cluster.named]
        message = f"{_relation(families, cluster)} (VIF {number(vif[cluster.worst])})"
        message += f"; {listing(more, 4)} {'is' if len(more) == 1 else 'are'} bound up with them" if more else ""
        advice, figures = adviser.advise(members, self.max_vif if cluster.warns else self.note_vif)
        figures |= {"strength": vif[cluster.worst] / self.max_vif}
        return self.finding(
            "warning" if cluster.warns else "note",
            message,
            f"Their coefficients suffer (standard errors up to {number(np.sqrt(vif[cluster.worst]), 2)} times as "
            f"large), while predictions may not. {advice}",
            columns=columns,
            data={"vif": {design.terms[member].name: vif[member] for member in members[:100]}} | figures,
            pictures=[
                Picture(_variance_proportions, (tuple(columns),)),
                Picture(ridge_path, (tuple(columns), figures["lambda"])),
            ],
        )

    def _by_design(self, families: Families) -> Iterator[Finding]:
        design, stored, vif = families.fit.design, families.stored_vif, families.vif
        eased = (stored >= self.max_vif) & (vif < self.max_vif)
        products = [term for term, lower in families.lower_terms.items() if eased[[term, *lower]].any()]
        if not products:
            return
        lower = sorted({other for term in products for other in families.lower_terms[term]} - set(products))
        members = [term for term in [*lower, *products] if eased[term]]
        bases = [design.terms[term].name for term in lower if not families.is_flag(term)]
        made = "is a power or product of" if len(products) == 1 else "are powers or products of"
        remedy = f"centre {listing(bases, 4) or 'the factors'} before multiplying, so that each coefficient can be read"
        if not families.products.issuperset(products):
            made, remedy = f"{'is' if len(products) == 1 else 'are'} made of the same columns as", "read them together"
        columns = design.sources_of(at for term in sorted([*lower, *products]) for at in design.terms[term].columns)
        yield self.finding(
            "note",
            f"{listing((design.terms[term].name for term in products), 4)} {made} "
            f"{listing((design.terms[term].name for term in lower), 4)} (VIF {number(stored[members].max())})",
            f"That is by design: as a family, their VIF is {number(vif[members].max(), 2)} at most. "
            f"Keep them all, and {remedy}.",
            columns=columns,
            cause="by-design",
            data={
                "vif": {design.terms[term].name: stored[term] for term in members[:100]},
                "centred_vif": {design.terms[term].name: vif[term] for term in members[:100]},
            },
            pictures=[Picture(_variance_proportions, (tuple(columns),))],
        )


def _in_order(design: Design, sources: set[str]) -> list[str]:
    names = dict.fromkeys([*(column.name for column in design.roles.features), *design.sources])
    return [name for name in names if name in sources]


def _traced(families: Families, term: int, warns: bool) -> Cluster:
    design, inflation = families.fit.design, families.inflation
    relation = inflation.relation(term)
    named = design.sources_of([*inflation.terms[term], *relation.columns])
    named += [name for name in families.effects_behind(term) if name not in named]
    return Cluster(term, relation, named, set(named), warns)


def _twins(families: Families, term: int, among: Sequence[int]) -> list[str]:
    """The columns of these terms that a chain of close correlations joins to this one, as in a run of lags."""
    inflation = families.inflation
    columns = np.array([column for other in among for column in inflation.terms[other]])
    found, new = np.zeros(len(columns), bool), np.isin(columns, inflation.terms[term])
    while new.any():
        found |= new
        new = (abs(inflation.total[np.ix_(columns[new], columns)]) >= TWINS).any(axis=0) & ~found
    return families.fit.design.sources_of(columns[found])


def _relation(families: Families, cluster: Cluster) -> str:
    fit, relation = families.fit, cluster.relation
    design, worst = fit.design, fit.design.terms[cluster.worst]
    others = [name for name in cluster.named if name != worst.source]
    if not others:
        return f"the dimensions of {worst.source} have nearly collapsed"
    is_centred = not families.lower_terms.keys().isdisjoint([cluster.worst, *relation.terms])
    is_coded = any(
        design.terms[term].coding or len(design.terms[term].columns) > 1 for term in (cluster.worst, *relation.terms)
    )
    if is_coded or set(cluster.named).intersection(design.codings) or not relation.is_short or is_centred:
        return f"{worst.name} is nearly determined by {listing(others)}"
    scale, centre, column = fit.solution.scaling.scale, fit.solution.scaling.centre, worst.columns[0]
    coefficients = [float(f"{value:.3g}") for value in relation.slopes * scale[column] / scale[relation.columns]]
    constant = centre[column] - centre[relation.columns] @ coefficients
    blur = scale[column] * np.sqrt(max(relation.unexplained, 1e-20))
    constant = round(constant, int(-np.floor(np.log10(blur)))) if abs(constant) > blur / 2 else 0
    labels = [design.labels[at] for at in relation.columns]
    return f"{worst.name} ≈ {formula(coefficients, labels, constant, digits=6)}"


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
