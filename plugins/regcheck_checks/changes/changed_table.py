from collections.abc import Iterator

from regcheck import Check, Finding, Fit, counted
from regcheck_checks._words import listing, share
from regcheck_checks.changes._versions import why_no_profile

MOST_ROWS_GONE = 0.55  # a table of half the size may be a shorter period, and rounding must not decide that
KINDS = {"number": "numbers", "text": "text", "date": "dates", "vector": "lists"}
ACCEPT = "If that is meant, accept it with --update-baseline."


class ChangedTable(Check):
    """Since the accepted version, a column is gone, new or of another kind, or most rows are gone.

    The `cause` is `gone`, `new`, `retyped`, `unusable` (text that now has too many levels to be a feature) or
    `shrunk`. A column that the model neither used nor uses gives a note, and so does the loss of one that was
    constant or redundant.

    **Why it matters.** The next model is fitted on another table than the one that was reviewed. A missing feature
    weakens it in silence, and a new one may leak.

    **Example.** `distance is gone since the accepted version`

    **Fix.** Look for a changed query or a failed load. If the change is meant, accept it with `--update-baseline`.
    """

    name = "changed-table"
    as_stored = True

    def skip_reason(self, fit: Fit) -> str | None:
        return None if fit.accepted_profile else why_no_profile(fit, "needs --baseline")

    def judge(self, fit: Fit) -> Iterator[Finding]:
        old, kinds = fit.accepted_profile, fit.kinds
        assert old
        shared = [name for name in kinds if name in old.kinds and name not in fit.sparse]
        retyped = [name for name in shared if kinds[name] != old.kinds[name]]
        unusable = [own.name for own in fit.design.roles.unused if own.name in old.used and own.name not in retyped]
        changes = [
            ("gone", [name for name in old.kinds if name not in kinds], "gone since the accepted version"),
            ("new", [name for name in kinds if name not in old.kinds], "new since the accepted version"),
            ("unusable", unusable, "no longer usable as a feature"),
            *(("retyped", [name], f"{_kind(kinds[name])} now, not {_kind(old.kinds[name])}") for name in retyped),
        ]
        used = {*old.used} - {*old.spare} | {*fit.used_columns}
        for cause, names, state in changes:
            for severity in "warning", "note":
                if own := [name for name in names if (name in used) is (severity == "warning")]:
                    message = f"{listing(own)} {'are' if own[1:] else 'is'} {state}"
                    yield self.finding(severity, message, ACCEPT, columns=own, cause=cause)
        if fit.raw_rows < (1 - MOST_ROWS_GONE) * old.rows:
            gone = share(1 - fit.raw_rows / old.rows)
            message = f"{gone} of the rows are gone: {counted(fit.raw_rows, 'row')}, where {old.rows:,} were accepted"
            data = {"rows": fit.raw_rows, "accepted_rows": old.rows}
            yield self.finding(
                "warning", message, f"Look for a load that was cut short. {ACCEPT}", cause="shrunk", data=data
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "unused-column" and set(other.columns) <= set(mine.columns)


def _kind(kind: str) -> str:
    return KINDS.get(kind, "of another type")
