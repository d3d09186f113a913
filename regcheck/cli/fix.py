"""`regcheck fix`."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from regcheck.baseline.gate import Baseline
from regcheck.cli import console, outputs
from regcheck.cli.jobs import Job, Plan
from regcheck.config.project import Project
from regcheck.config.selection import configured_rules
from regcheck.config.validate import validated
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.core.plaintext import counted
from regcheck.core.urls import shown
from regcheck.core.writing import replacing
from regcheck.mending.files import FileDraft, Format
from regcheck.mending.rounds import lint_gated, mend
from regcheck.readers import Table, open_table
from regcheck.reporters import Outcome, changes
from regcheck.reporters.report import TableReport
from regcheck.run import lint_table


def run_fix(
    project: Project,
    path: str,
    given: Mapping[str, Any],
    output: str,
    rejects: str | None,
    *,
    unsafe: bool,
    accept: bool,
) -> int:
    plan = Plan(project, validated(given))
    job = _job(plan, path)
    # The copy may well be one of the config's datasets, which a pipeline writes again and again.
    inputs = [*job.inputs, *filter(None, [project.path, project.baseline])]
    if output not in (other.source for other in plan.configured):
        inputs += plan.inputs([job])
    outputs.check_output(output, inputs, is_table=True)
    format, rejects_format = Format.of(output), None if rejects is None else Format.of(rejects)
    if rejects is not None:
        outputs.check_output(rejects, [*inputs, *plan.inputs([job]), output], is_table=True)
    baseline = Baseline(project.baseline) if accept and project.baseline else None

    with console.Progress() as progress, ExitStack() as files:

        def lint(table: Table, options: Options) -> TableReport:
            name = job.path if table is first.table else output
            run = partial(lint_table, table, options, path=job.path, progress=partial(progress.rows, name))
            return lint_gated(run, baseline, job.path)

        # Opened first, so that a folder that cannot be written costs no work. The copy is the last to take its place.
        streams = [files.enter_context(replacing(name)) for name in filter(None, (output, rejects))]
        try:
            first = FileDraft(open_table(job.source, job.options), job.options, format, job.path)
            done = mend(first, lint, unsafe)
            if rejects_format:
                rejects_format.save(first.rejects(done.rejected, done.before.rows, rejects_format), streams[1])
        except RegcheckError as error:
            raise RegcheckError(f"{job.path}: {error}") from error
        assert done.copy.file
        format.save(done.copy.file, streams[0])
        streams[0].flush()
    after, rows = replace(done.after, path=output), counted(len(done.rejected.rows), "row")
    remarks = [*done.remarks, f"Wrote {output}" + (f", and {rows} to {rejects}." if rejects else ".")]
    if len(done.rejected.rows) and not rejects:
        remarks[-1] += f" It lacks {rows} of the input: --rejects FILE keeps each with its reason."
    console.show(changes.render(done.before, after, done.changes, remarks, colour=console.wants_colour()))
    return Outcome([after]).status


def _job(plan: Plan, path: str) -> Job:
    if (tables := plan.tables_at(path)) != [path]:
        raise RegcheckError(f"{shown(path)} is a folder of tables. Name one, such as {shown(tables[0])}.")
    job, *others = plan.for_path(path)
    if job.refusal:
        raise RegcheckError(f"{job.path}: {job.refusal}")
    if any(other.options.target != job.options.target for other in others):
        raise RegcheckError(f"the config has several models of {job.path}. Choose one with --target.")
    configured_rules(job.options)
    return job._replace(options=replace(job.options, scheduler=None))
