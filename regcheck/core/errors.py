"""The failures that regcheck explains to its user, with exit status 2 and no traceback."""

from collections.abc import Iterable


class RegcheckError(Exception):
    """regcheck could not do its job. The message names the cause; the caller adds the table's path."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of the known names, to follow an "unknown name" message."""
    from difflib import get_close_matches

    by_folded = {candidate.strip().casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.strip().casefold(), by_folded, n=1, cutoff=0)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""
