"""What the rules that compare a table with another version share."""

from regcheck import Check, Fit


class VersionCheck(Check):
    as_stored = True

    def skip_reason(self, fit: Fit) -> str | None:
        if fit.comparisons:
            return None
        if fit.accepted_profile or fit.split:
            return "the tables are too small, or share no column"
        return why_no_profile(fit, "needs --baseline or --against")


def why_no_profile(fit: Fit, without_baseline: str) -> str:
    if not fit.accepted:
        return without_baseline
    return (
        "the baseline is being updated"
        if fit.accepted.updating
        else "the baseline has no profile of this table until its next update"
    )
