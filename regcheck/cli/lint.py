"""`regcheck lint`: validate everything, read the tables, then report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from regcheck.cli import console, outputs
from regcheck.cli.jobs import Job, Plan
from regcheck.config.project import Project
from regcheck.config.selection import configured_rules
from regcheck.config.validate import validated
from regcheck.core.errors import RegcheckError, suggest
from regcheck.core.plaintext import counted, listed
from regcheck.core.writing import write
from regcheck.reporters import Failure, Outcome, Reporter, installed_reporters, text
from regcheck.reporters.report import TableReport

if TYPE_CHECKING:
    from regcheck.baseline.gate import Baseline


def run_lint(
    project: Project, paths: Sequence[str], given: Mapping[str, Any], *, changed: bool, update: bool, accept: bool
) -> int:
    plan = Plan(project, validated(given))
    jobs = plan.touched(paths) if changed else plan.named(paths)
    rule_names = [{rule.name for rule in configured_rules(job.options)} for job in jobs]
    reporter = _reporter(project.format or "text")
    output = None if project.output == outputs.STDOUT else project.output
    if output is not None:
        outputs.check_output(output, [*plan.inputs(jobs), *filter(None, [project.baseline])])
    baseline = _baseline(plan, jobs, update) if accept else None

    from regcheck.cli.workers import run_jobs

    if baseline is not None:
        jobs = [job._replace(accepted=baseline.accepted(job.path)) for job in jobs]
    results = run_jobs(jobs, evidence=reporter.evidence)
    linted = [
        (result, names) for result, names in zip(results, rule_names, strict=True) if isinstance(result, TableReport)
    ]
    outcome = Outcome([report for report, _ in linted], [result for result in results if isinstance(result, Failure)])
    notes = []
    if baseline is not None:
        if update:
            notes.append(_update(baseline, linted, complete=not outcome.errors, prune=not paths))
        elif stale := baseline.stale(linted, prune=not paths):
            names = listed([f"{entry.rule} in {entry.path}" for entry in stale], len(stale), shown=3)
            count = counted(len(stale), "stale entry", "stale entries")
            notes.append(f"{baseline.path} has {count}: {names}. Run with --update-baseline to tidy it.")
        outcome = baseline.applied(outcome)
    try:
        _report(outcome, reporter, output)
    finally:
        for note in [*notes, *(f"error: {path}: {message}" for path, message in outcome.errors)]:
            console.tell(note)
    return outcome.status


def _reporter(name: str) -> Reporter:
    by_name = {reporter.name: reporter for reporter in installed_reporters()}
    if name not in by_name:
        raise RegcheckError(f"unknown format {name}.{suggest(name, by_name)} The formats: {', '.join(by_name)}.")
    if prepare := by_name[name].prepare:
        prepare()
    return by_name[name]


def _baseline(plan: Plan, jobs: Sequence[Job], update: bool) -> Baseline | None:
    path = plan.project.baseline
    if path is None:
        if update:
            raise RegcheckError(
                "--update-baseline needs a file. Add --baseline .regcheck-baseline.json, or the config key baseline."
            )
        return None
    from regcheck.baseline.gate import Baseline

    if update:
        outputs.check_output(path, plan.inputs(jobs))
    return Baseline(path, updating=update)


def _update(baseline: Baseline, linted: Sequence[tuple[TableReport, set[str]]], *, complete: bool, prune: bool) -> str:
    if not complete:
        return f"{baseline.path} is left as it was, because the run had errors."
    baseline.update(linted, prune=prune)
    findings, profiles = counted(len(baseline.entries), "finding"), counted(len(linted), "new profile")
    return f"wrote {findings} and {profiles} to {baseline.path}."


def _report(outcome: Outcome, reporter: Reporter, output: str | None) -> None:
    try:
        if output is not None:  # first, so that a closed pipe does not cost the file
            write(output, reporter.render(outcome))
    finally:
        for_people = output is not None or reporter.name == "text"
        console.show(text.render(outcome, colour=console.wants_colour()) if for_people else reporter.render(outcome))
