"""The report as HTML: the findings first, each beside its pictures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from regcheck.core.finding import Finding
from regcheck.core.plaintext import printable
from regcheck.reporters import wording
from regcheck.reporters.html.album import Album, Bound, chart
from regcheck.reporters.outcome import Outcome
from regcheck.reporters.report import TableReport

PAGE_BYTES = 1_900_000  # pictures are left out to keep the page under this
MOST_PICTURES = 40
MOST_OVERVIEWS = 3  # with more tables than this, only findings get pictures


class Gallery:
    """Draws the pictures of a page, the most telling first, while there is room."""

    def __init__(self, outcome: Outcome) -> None:
        self.proofs: dict[int, list[Bound]] = {}  # by the id of a finding
        self.overviews: dict[int, list[Bound]] = {}  # by the id of a report
        self.is_full = False
        self._outcome = outcome
        self._drawn: dict[Bound, tuple[str, str]] = {}
        self._numbers: dict[Bound, int] = {}

    def draw(self, room: int) -> None:
        from regcheck.reporters.html.plots import draw

        for serial, picture in enumerate(dict.fromkeys(self._wanted())):
            if not (data := chart(picture)):
                continue
            drawing = draw(data, f"f{serial}")
            legend = "".join(
                f'<li><i class="rc-{key.shape}" style="color:{key.colour}"></i>{_text(key.name)}</li>'
                for key in drawing.legend
            )
            body = f'{drawing.svg}<ul class="rc-legend">{legend}</ul><p>{_text(data.caption + drawing.note)}</p>'
            room -= len(body.encode("ascii", "xmlcharrefreplace"))
            if room < 0 or len(self._drawn) == MOST_PICTURES:
                self.is_full = True
                return
            self._drawn[picture] = _text(data.title), body

    def figures(self, pictures: Sequence[Bound]) -> Iterator[str]:
        """Each picture appears once, where it is first asked for."""
        for picture in pictures:
            if picture in self._drawn and picture not in self._numbers:
                number = self._numbers[picture] = len(self._numbers) + 1
                title, body = self._drawn[picture]
                yield f"<figure><figcaption><span>Figure {number}</span> {title}</figcaption>{body}</figure>"

    def references(self, pictures: Sequence[Bound]) -> str:
        return " ".join(f"See figure {self._numbers[picture]}." for picture in pictures if picture in self._numbers)

    def _wanted(self) -> Iterator[Bound]:
        reports = self._outcome.reports
        ranked: list[tuple[int, int, Bound]] = []
        for report in reports:
            if not report.evidence:
                continue
            album = Album(report.evidence)
            overview = album.overview() if len(reports) <= MOST_OVERVIEWS else []
            ranked += [(len(report.findings) + MOST_PICTURES, 0, picture) for picture in overview]
            # The one picture that holds every flagged row comes before all others.
            if overview or any(finding.rows for finding in report.findings):
                overview.insert(0, album.flagged(report.findings))
                ranked.append((0, 0, overview[0]))
            self.overviews[id(report)] = overview
            for place, finding in enumerate(report.findings):
                self.proofs[id(finding)] = album.proving(finding)
                ranked += [(place, -finding.severity.level, picture) for picture in self.proofs[id(finding)]]
        return (picture for *_, picture in sorted(ranked, key=lambda entry: entry[:2]))


def fragment(outcome: Outcome, instead_of_pictures: str = "") -> str:
    """One element with its own style, which touches nothing outside it."""
    gallery = Gallery(outcome)
    if not instead_of_pictures:
        gallery.draw(PAGE_BYTES - sum(map(len, _page(outcome, gallery, ""))))
    remark = instead_of_pictures
    if gallery.is_full:
        remark = "Some pictures are left out, to keep the page small. Lint fewer tables or rules to see them."
    return "\n".join(_page(outcome, gallery, remark))


def _page(outcome: Outcome, gallery: Gallery, remark: str) -> Iterator[str]:
    style = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    # The classes keep a notebook from reading dollar signs as mathematics.
    yield f'<div class="regcheck tex2jax_ignore mathjax_ignore"><style>{style}</style>'
    verdict = ("Passed", "Failed", "Incomplete")[outcome.status]
    yield f'<header><b>regcheck</b><span class="rc-badge rc-{verdict.lower()}">{verdict}</span>'
    yield f"<span>{_text(wording.totals(outcome))}</span></header>"
    for path, message in outcome.errors:
        yield f'<article class="rc-error"><div><h3>{_text(path)}</h3><p>{_text(message)}</p></div></article>'
    for report in outcome.reports:
        yield from _table(report, gallery)
    if remark:
        yield f'<p class="rc-aside">{_text(remark)}</p>'
    yield "</div>"


def _table(report: TableReport, gallery: Gallery) -> Iterator[str]:
    yield f'<section><h2>{_text(report.path)}</h2><p class="rc-aside">{_text(wording.shape(report))}</p>'
    for finding in report.findings:
        yield _finding(finding, gallery)
    if not report.findings:
        yield '<article class="rc-passed"><div><h3>Nothing to report</h3></div></article>'
    if report.skipped:
        yield f'<p class="rc-aside">{_text(wording.skipped(report))}</p>'
    if figures := "".join(gallery.figures(gallery.overviews.get(id(report), []))):
        yield f'<h3 class="rc-heading">The fit as a whole</h3><div class="rc-overview">{figures}</div>'
    yield "</section>"


def _finding(finding: Finding, gallery: Gallery) -> str:
    pictures = gallery.proofs.get(id(finding), [])
    where = " ".join(filter(None, [wording.places(finding), wording.mend(finding), gallery.references(pictures)]))
    return (
        f'<article class="rc-{finding.severity}"><div>'
        f'<p><span class="rc-badge">{finding.severity}</span> <code>{_text(finding.rule)}</code></p>'
        f"<h3>{_text(finding.message)}</h3>"
        + (f"<p>{_text(finding.help)}</p>" if finding.help else "")
        + (f'<p class="rc-aside">{_text(where)}</p>' if where else "")
        + f"</div>{''.join(gallery.figures(pictures))}</article>"
    )


def _text(text: str) -> str:
    return escape(printable(text))
