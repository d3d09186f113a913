"""The visual report: one self-contained page, or the same view for a notebook."""

from html import escape
from importlib import import_module

from regcheck import __version__
from regcheck.core.errors import RegcheckError
from regcheck.core.plaintext import printable
from regcheck.reporters import wording
from regcheck.reporters.html.view import fragment
from regcheck.reporters.outcome import Outcome

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
NEEDS_EXTRA = "The pictures need matplotlib. In regcheck's checkout: pip install '.[html]'"


def prepare() -> None:
    try:
        import_module("regcheck.reporters.html.plots")
    except ImportError as error:
        raise RegcheckError(f"--format html needs the html extra ({error}). {NEEDS_EXTRA}") from error


def render(outcome: Outcome) -> str:
    prepare()
    subject = outcome.reports[0].path if len(outcome.reports) == 1 else wording.totals(outcome)
    page = f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="regcheck {__version__}">
<link rel="icon" href="data:,">
<title>regcheck: {escape(printable(subject))}</title>
</head>
<body style="margin: 0">
{fragment(outcome.listed())}
</body>
</html>
"""
    # In ASCII it survives any console's encoding, and a CI runner finds no command in it.
    return page.encode("ascii", "xmlcharrefreplace").decode().replace("##", "#&#35;").replace("::", ":&#58;")


def for_notebook(outcome: Outcome) -> str:
    try:
        prepare()
    except RegcheckError:
        return fragment(outcome.listed(), instead_of_pictures=NEEDS_EXTRA)
    return fragment(outcome.listed())
