"""`regcheck stats`."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from regcheck.cli import console, outputs
from regcheck.cli.jobs import Job, Plan
from regcheck.config.project import Project
from regcheck.config.validate import validated
from regcheck.core.errors import RegcheckError
from regcheck.core.plaintext import json_text
from regcheck.core.urls import shown
from regcheck.core.writing import replacing, write


def run_stats(
    project: Project, path: str, given: Mapping[str, Any], format: str, output: str | None, per_row: str | None
) -> None:
    plan = Plan(project, validated(given))
    if (tables := plan.tables_at(path)) != [path]:
        raise RegcheckError(f"{shown(path)} is a folder of tables. Name one, such as {shown(tables[0])}.")
    job = plan.for_path(path)[0]
    inputs = [*plan.inputs([job]), *filter(None, [project.baseline])]
    if per_row == outputs.STDOUT:
        raise RegcheckError("--per-row needs a file name, because the report goes to standard output.")
    if per_row is not None:
        outputs.check_output(per_row, inputs, is_table=True)
    if output == outputs.STDOUT:
        output = None
    if output is not None:
        outputs.check_output(output, [*inputs, *filter(None, [per_row])])

    figures = _figures(job, per_row)
    if output is not None:
        write(output, _render(job, figures, format, colour=False))
    console.show(_render(job, figures, "text" if output else format, colour=console.wants_colour()))


def _figures(job: Job, per_row: str | None) -> dict[str, Any]:
    from regcheck.statistics.figures import table_stats

    if job.refusal:
        raise RegcheckError(f"{job.path}: {job.refusal}")
    with replacing(per_row) if per_row else nullcontext() as file, console.Progress() as progress:
        try:
            stats = table_stats(job.source, job.options, per_row=file, progress=partial(progress.rows, job.path))
        except RegcheckError as error:
            raise RegcheckError(f"{job.path}: {error}") from error
    return stats.to_dict()


def _render(job: Job, figures: dict[str, Any], format: str, *, colour: bool) -> str:
    if format == "json":
        return json_text(figures)
    from regcheck.reporters.figures import render

    return render(job.path, job.options.target, figures, colour=colour)
