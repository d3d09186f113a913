"""A flag for each field of `Options`. Click only collects the text: `config.validate` validates it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from itertools import groupby
from typing import Any, get_origin

import click

from regcheck.core.finding import Severity
from regcheck.core.options import Options

# By heading and field: what stands for the value in the help, and the help
HELP = {
    "Model": {
        "target": ("COLUMN", "The column to predict. It is never guessed."),
        "features": ("LIST", "The only columns to use: names and globs, with commas between."),
        "exclude": ("LIST", "Columns to leave out."),
        "categorical": ("LIST", "Columns whose values are levels, even if they are numbers."),
        "weights": ("COLUMN", "The weights of weighted least squares."),
        "no_intercept": ("", "Fit through the origin."),
        "predictions": ("COLUMN", "Your model's predictions, to audit."),
        "holdout": ("", "The predictions are out of sample, or not from least squares."),
        "reported_r2": ("NUMBER", "The R² that you report, to audit at the digits given."),
        "ridge": ("NUMBER|auto", "Your ridge penalty (scikit-learn's alpha), or auto to choose one."),
        "huber": ("", "Also fit Huber's robust regression."),
        "formula": ("TEXT", "The model, as in 'log(y) ~ a * b | firm', in place of --target and --features."),
        "family": ("gaussian|binomial|poisson", "The distribution of the target. Default: gaussian."),
        "learner": ("linear|trees", "With trees, what harms only a linear model does not fail. Default: linear."),
        "time": ("COLUMN", "Orders the rows. Default: the only date column, or else row order."),
        "group": ("COLUMN", "Who or what a row belongs to: a patient, a firm."),
        "key": ("LIST", "Columns that must be unique together."),
        "against": ("PATH", "The training table, when this table is a test split."),
    },
    "Reading": {
        "encoding": ("NAME", "The encoding of text files. Default: UTF-8."),
        "delimiter": ("CHAR", "The field separator, or tab. Default: found from the file."),
        "decimal": (".|,", "The decimal sign. Default: found from the file."),
        "sheet": ("NAME", "The sheet of a workbook."),
    },
    "Gate": {
        "select": ("RULES", "The only rules to run: names and globs, with commas between."),
        "ignore": ("RULES", "Rules not to run."),
        "fail_on": ("note|warning|error", "The least severity that gives exit status 1. Default: warning."),
    },
    "Running": {
        "scheduler": ("ADDRESS", "Do the work on the cluster of this Dask scheduler."),
    },
}
_TYPES = {field.name: field.type for field in fields(Options)}


class _Path(click.Path):
    """Any path but the empty one, which an unset variable gives and which would mean the working folder."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value or self.fail("the path is empty.", param, ctx)


PATH = _Path()


class Flag(click.Option):
    def __init__(self, *args: Any, heading: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heading = heading


class GroupedCommand(click.Command):
    """A command whose help sorts its many options under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        def heading(param: click.Parameter) -> str:
            return getattr(param, "heading", "Running")

        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        options.sort(key=lambda option: list(HELP).index(heading(option)))
        for title, group in groupby(options, heading):
            if records := [record for option in group if (record := option.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(records)


def flags(*headings: str) -> list[click.Parameter]:
    return [_flag(heading, name, *words) for heading in headings for name, words in HELP[heading].items()]


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed. A repeated list flag adds to its list."""
    typed = {name: value for name, value in values.items() if value not in (None, ())}
    return {name: ",".join(value) if isinstance(value, tuple) else value for name, value in typed.items()}


def completing(names: Callable[[], Iterable[str]]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Shell completion of a name, or of the last name in a comma list."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        head, comma, last = typed.rpartition(",")
        return [head + comma + name for name in names() if name.startswith(last)]

    return complete


def rule_names() -> list[str]:
    from regcheck.plugin.rule import installed_rules

    return [rule.name for rule in installed_rules()]


def format_names() -> list[str]:
    from regcheck.reporters import installed_reporters

    return [reporter.name for reporter in installed_reporters()]


def _flag(heading: str, name: str, metavar: str, help: str) -> Flag:
    flag = name.replace("_", "-")
    if _TYPES[name] is bool:  # with its opposite, so that the command line can overrule the config
        opposite = flag.removeprefix("no-") if flag.startswith("no-") else f"no-{flag}"
        return Flag([f"--{flag}/--{opposite}", name], default=None, help=help, heading=heading)
    names = rule_names if metavar == "RULES" else (lambda: map(str, Severity)) if _TYPES[name] is Severity else None
    return Flag(
        [f"--{flag}"],
        type=PATH if metavar == "PATH" else str,
        multiple=get_origin(_TYPES[name]) is tuple,
        metavar=metavar,
        help=help,
        heading=heading,
        shell_complete=names and completing(names),
    )
