from collections import defaultdict
from collections.abc import Iterator

from regcheck import Check, Finding, Fit, Mend, counted
from regcheck_checks._words import listing, quoted

# By cause: what happened at the first such line, and what to do.
LINES = {
    "header": (
        "the header stands again on line {line}{more}, and is left out with any title above it",
        "Your own reader may take it for a row, and every column for text. Join files without their headers.",
    ),
    "table": (
        "another table starts on line {line}, with {text}; only the table above it is read",
        "No rule has looked at the rest of the file. Save each table in a file of its own.",
    ),
    "remark": (
        "the remark {text} after the last column is left out on line {line}{more}",
        "Its row is used. Give remarks a column of their own.",
    ),
    "details": (
        "figures above the header are left out on line {line}{more}",
        "If they are a table to check, save it in a file of its own.",
    ),
    "footer": (
        "the text from line {line} on, {text}, is taken for notes and left out",
        "Your own reader may take it for data, so remove it from the file.",
    ),
}


class SkippedText(Check):
    """Text in the table is no data, and was left out.

    That is a unit or a flag after a number, a repeated header, a second table, a remark after a row, or notes that
    could pass for rows. A header that comes again with its names in another order is a warning.

    **Why it matters.** Most readers would load such columns as text. A flag may mark an estimate or a break in a
    series, and no rule has looked at a second table.

    **Example.** `flags after the numbers of rate are left out: "b" and "p"`

    **Fix.** Keep one table in a file, units in the column names, and flags in columns of their own.
    """

    name = "skipped-text"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for skipped in fit.skipped_text:
            message, remedy = LINES[skipped.cause]
            more = f" and on {counted(skipped.count - 1, 'more line')}" * (skipped.count > 1)
            message = message.format(line=skipped.line, more=more, text=quoted(skipped.text))
            yield self.finding("note", message, remedy, cause=skipped.cause, data={"line": skipped.line})
        yield from self._tags(fit)
        yield from self._rows_of_names(fit)

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "bad-value" and other.cause == "word" and set(other.rows) <= set(mine.rows)

    def _tags(self, fit: Fit) -> Iterator[Finding]:
        columns = fit.design.roles.columns
        if units := {column.name: column.unit for column in columns if column.unit}:
            yield self.finding(
                "note",
                f"the unit after each number is left out: {listing(f'{name} is in {units[name]}' for name in units)}",
                "Your own reader may take these cells for text. Put the unit in the column's name.",
                columns=list(units),
                cause="unit",
            )
        if flagged := [column for column in columns if column.flags]:
            names, flags = [column.name for column in flagged], {flag for column in flagged for flag in column.flags}
            yield self.finding(
                "note",
                f"flags after the numbers of {listing(names)} are left out: {listing(map(quoted, sorted(flags)))}",
                "The numbers are used. Look up what the flags mean: they may mark estimates, or a break in a series.",
                columns=names,
                cause="flag",
            )

    def _rows_of_names(self, fit: Fit) -> Iterator[Finding]:
        """A header that is a row by now, as in a frame, or that differs from the first."""
        names = {column.name for column in fit.design.roles.columns}
        found = defaultdict(list)
        for (column, _), marked in fit.census.bad.items():
            for row, word in zip(marked.rows, marked.values, strict=False):
                if word in names:
                    found[row].append((column, word))
        if not (rows := sorted(row for row, cells in found.items() if len(cells) > 1)):
            return
        moved = [(row, column, word) for row in rows for column, word in found[row] if word != column]
        if moved:
            row, column, word = moved[0]
            message = f"the header stands again in row {row} in another order: below it, {column} holds {word}"
            yield self.finding("warning", message, "Join the parts by column name.", rows=rows, cause="order")
        else:
            message = f"the header stands again in {counted(len(rows), 'row')}, left out here"
            mends = [Mend.reject(safe=True)]
            yield self.finding("note", message, LINES["header"][1], rows=rows, cause="header", mends=mends)
