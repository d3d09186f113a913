"""The findings that a team has accepted, and which of today's they cover."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from regcheck.core.finding import Finding, Severity
from regcheck.core.plaintext import counted, printable

GROWTH = 2  # a finding is new again past this many times its accepted count, and its accepted share of the table
SURGE, FEWEST_NEW = 4, 10  # or when the added rows hold it this many times as often, in at least so many rows
FURTHER = 4  # or when its worst row is this many times as far out
TIPPED = 4  # times a note's figure, up to which it stays accepted as a warning; of a VIF, twice the standard error


class Entry(NamedTuple):
    """The fields are in the order in which the file is sorted."""

    path: str  # from the baseline's folder
    rule: str
    cause: str
    columns: tuple[str, ...]
    fingerprint: str
    severity: Severity
    row_count: int
    table_rows: int
    message: str  # for the reviewer; it is never compared
    reach: float = 0.0  # how far out the worst row is, to one digit; 0 where that is not known
    strength: float = 0.0  # the figure that sets its severity, over the threshold of a warning; 0 where there is none

    @classmethod
    def of(cls, path: str, finding: Finding, table_rows: int) -> "Entry":
        identity = (finding.rule, finding.cause or "", tuple(sorted(finding.columns)), finding.fingerprint)
        reach = float(f"{min(_reach(finding), 1e300):.1g}")
        figures = reach, float(f"{min(_strength(finding), 1e300):.2g}")
        message = printable(finding.message)
        return cls(path, *identity, finding.severity, finding.row_count, table_rows, message, *figures)

    @classmethod
    def parsed(cls, number: int, item: Any) -> "Entry":
        values = []
        for name, kind in cls.__annotations__.items():
            value = item.get(name, cls._field_defaults.get(name)) if isinstance(item, dict) else None
            if not _fits(value, kind):
                raise ValueError(f"finding {number} has no valid {name}")
            values.append(kind(value))
        return cls(*values)

    def is_same(self, finding: Finding) -> bool:
        return (self.rule, self.fingerprint) == (finding.rule, finding.fingerprint)

    def is_partly_mended(self, finding: Finding) -> bool:
        """Mending some columns of a finding must not make the rest new. An error on fewer columns is another fact."""
        alike = (self.rule, self.cause) == (finding.rule, finding.cause or "") and finding.severity != Severity.ERROR
        return alike and set() < set(finding.columns) < set(self.columns)

    def is_renamed(self, finding: Finding) -> bool:
        """A few added rows can tip far rows of no known cause from one rule to another, or add a column to them."""
        is_far = self.reach and _reach(finding) and not finding.identity
        return bool(is_far and self.cause == (finding.cause or "") and set(finding.columns[:1]) & set(self.columns))

    def is_regrouped(self, finding: Finding) -> bool:
        """Near a threshold, other rows split a group of related columns, or draw one more into it."""
        is_alike = (self.rule, self.cause) == (finding.rule, finding.cause or "") and finding.severity != Severity.ERROR
        is_mostly_known = 2 * len(set(finding.columns) & set(self.columns)) > len(finding.columns)
        return is_alike and is_mostly_known and 0 < _strength(finding) <= TIPPED * self.strength

    def lives_on_in(self, finding: Finding) -> bool:
        return self.is_partly_mended(finding) or self.is_renamed(finding) or self.is_regrouped(finding)

    def objection(self, finding: Finding, table_rows: int) -> str:
        """Why this entry no longer accepts its finding. Empty if it does."""
        has_tipped = finding.severity == Severity.WARNING and 1 <= _strength(finding) <= TIPPED * self.strength
        if finding.severity.level > self.severity.level and not has_tipped:
            return f"The baseline accepts it only as a {self.severity}."
        count, more, added = max(self.row_count, 1), finding.row_count - self.row_count, table_rows - self.table_rows
        has_grown = finding.row_count > GROWTH * count * max(1, table_rows / max(1, self.table_rows))
        if has_grown or (added >= more >= FEWEST_NEW and more * self.table_rows > SURGE * count * added):
            return f"The baseline accepts it for {counted(self.row_count, 'row')} of {self.table_rows:,}."
        if self.reach and _reach(finding) > FURTHER * self.reach:
            return "The baseline accepts it for rows that are far less extreme."
        return ""


def new_findings(findings: Sequence[Finding], rows: int, entries: Sequence[Entry]) -> Iterator[Finding]:
    unused = list(entries)  # each accepts one finding
    gone = {entry for entry in entries if not any(map(entry.is_same, findings))}
    for finding in findings:
        alike = [entry for entry in unused if entry.is_same(finding) or (entry in gone and entry.lives_on_in(finding))]
        objections = [entry.objection(finding, rows) for entry in alike]
        if "" in objections:
            unused.remove(alike[objections.index("")])
        elif not any(entry.is_regrouped(finding) and not entry.objection(finding, rows) for entry in entries):
            yield replace(finding, help=" ".join([finding.help, *objections[-1:]]).strip())


def _reach(finding: Finding) -> float:
    """Beyond what a float holds, `data` has None."""
    reach = finding.data.get("reach", 0)
    return 1e300 if reach is None else float(reach) if isinstance(reach, int | float) else 0.0


def _strength(finding: Finding) -> float:
    strength = finding.data.get("strength")
    return float(strength) if isinstance(strength, int | float) and strength > 0 else 0.0


def _fits(value: Any, kind: Any) -> bool:
    if kind is Severity:
        return value in list(Severity)
    if kind == tuple[str, ...]:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return type(value) is kind or (kind, type(value)) == (float, int)
