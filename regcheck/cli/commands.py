"""The commands and their arguments."""

from typing import Any

import click

from regcheck import __version__
from regcheck.cli import console
from regcheck.cli.flags import PATH, Flag, GroupedCommand, completing, flags, format_names, given, rule_names
from regcheck.cli.process import FAILED, INTERRUPTED, PIPE_CLOSED
from regcheck.core.urls import without_secrets

config_option = click.option("--config", type=PATH, help="The config. Default: the nearest .regcheck.yml.")
no_config_option = click.option("--no-config", is_flag=True, help="Read no config.")


class Guarded(click.Group):
    """Turns what a command returns or raises into the exit status, so that 1 always means findings."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            status = super().invoke(ctx)
        except click.UsageError as error:
            if (message := without_secrets(error.format_message())) != error.format_message():  # it quotes arguments
                raise click.UsageError(message, error.ctx) from None
            raise
        except click.exceptions.Exit:
            raise
        except KeyboardInterrupt:
            status = INTERRUPTED
        except BrokenPipeError:
            status = PIPE_CLOSED
        except (Exception, SystemExit) as error:
            console.tell(f"error: {console.explained(error)}")
            status = FAILED
        ctx.exit(status or 0)


@click.group(cls=Guarded, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="%(prog)s %(version)s")
def regcheck() -> None:
    """A linter for regression datasets.

    Start with: regcheck lint train.csv --target price
    """


@regcheck.command(cls=GroupedCommand, params=flags("Model", "Reading", "Gate", "Running"))
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--baseline", cls=Flag, heading="Gate", type=PATH, help="Accept the findings listed in this file.")
@click.option("--update-baseline", cls=Flag, heading="Gate", is_flag=True, help="Write today's findings to it.")
@click.option("--no-baseline", cls=Flag, heading="Gate", is_flag=True, help="Show accepted findings too.")
@config_option
@no_config_option
@click.option(
    "--format",
    metavar="NAME",
    shell_complete=completing(format_names),
    help="text (the default), full, json, sarif, github, gitlab, html, or a plugin's.",
)
@click.option("-o", "--output", type=PATH, help="Write that format here, and the text report to standard output.")
@click.option("--changed", is_flag=True, help="The paths are a commit's files: lint the datasets that they touch.")
def lint(
    paths: tuple[str, ...],
    baseline: str | None,
    update_baseline: bool,
    no_baseline: bool,
    config: str | None,
    no_config: bool,
    format: str | None,
    output: str | None,
    changed: bool,
    **options: Any,
) -> int:
    """Lint tables for faults that would harm a regression.

    A PATH is a file, a folder, a glob, an s3://, gs:// or az:// URL, or - for standard input. With none, lint the
    datasets in .regcheck.yml.

    Exit status: 0 if nothing reached --fail-on, 1 if something did, 2 if regcheck could not do its job.
    """
    from regcheck.cli.lint import run_lint
    from regcheck.config.discovery import find_project

    if no_baseline and (baseline is not None or update_baseline):
        raise click.UsageError("--no-baseline contradicts --baseline and --update-baseline.")
    project = find_project(config, no_config)
    overruled = project._replace(**given({"format": format, "output": output, "baseline": baseline}))
    if format not in (None, project.format) and output is None:
        overruled = overruled._replace(output=None)  # the config's file is for the config's format
    return run_lint(overruled, paths, given(options), changed=changed, update=update_baseline, accept=not no_baseline)


@regcheck.command(cls=GroupedCommand, params=flags("Model", "Reading", "Gate"))
@click.argument("path", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The copy: a .parquet, .feather, .csv or .tsv file.")
@click.option("--unsafe", is_flag=True, help="Also convert and swap cells, drop leaks, and take out rows at fault.")
@click.option("--rejects", type=PATH, help="Write the rows that are taken out here, each with its reason.")
@click.option(
    "--baseline", cls=Flag, heading="Gate", type=PATH, help="Leave alone the findings that this file accepts."
)
@click.option("--no-baseline", cls=Flag, heading="Gate", is_flag=True, help="Mend accepted findings too.")
@config_option
@no_config_option
def fix(
    path: str,
    output: str,
    unsafe: bool,
    rejects: str | None,
    baseline: str | None,
    no_baseline: bool,
    config: str | None,
    no_config: bool,
    **options: Any,
) -> int:
    """Write a mended copy of a table, and lint it.

    Codes and fills become missing, spellings are merged, and redundant columns and totals rows are dropped.

    Exit status: 0 if no warning or error is left in the copy, 1 if one is, 2 if it could not be written.
    """
    from regcheck.cli.fix import run_fix
    from regcheck.config.discovery import find_project

    if no_baseline and baseline is not None:
        raise click.UsageError("--no-baseline contradicts --baseline.")
    project = find_project(config, no_config)._replace(**given({"baseline": baseline}))
    return run_fix(project, path, given(options), output, rejects, unsafe=unsafe, accept=not no_baseline)


@regcheck.command(cls=GroupedCommand, params=flags("Model", "Reading", "Running"))
@click.argument("path", type=PATH)
@config_option
@no_config_option
@click.option("--format", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
@click.option("-o", "--output", type=PATH, help="Write that format here, and the text to standard output.")
@click.option("--per-row", type=PATH, help="Write each row's leverage, residuals and Cook's distance to this CSV.")
def stats(
    path: str, config: str | None, no_config: bool, format: str, output: str | None, per_row: str | None, **options: Any
) -> None:
    """Show the numbers behind the findings."""
    from regcheck.cli.stats import run_stats
    from regcheck.config.discovery import find_project

    run_stats(find_project(config, no_config), path, given(options), format, output, per_row)


@regcheck.command()
def rules() -> None:
    """List the rules, plugins' too."""
    from regcheck.cli.rules import rule_list

    console.show(rule_list(console.wants_colour()))


@regcheck.command()
@click.argument("rule", shell_complete=completing(rule_names))
def explain(rule: str) -> None:
    """Show one rule's page."""
    from regcheck.cli.rules import rule_page

    console.show(rule_page(rule, console.wants_colour()))


@regcheck.command(params=flags("Reading"))
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--target", metavar="COLUMN", help="The column to predict, in the tables that have it.")
@click.option("--force", is_flag=True, help="Replace an existing config.")
def init(paths: tuple[str, ...], force: bool, **options: Any) -> None:
    """Write a commented .regcheck.yml from the data.

    With no PATH, look for tables in and below the working folder.
    """
    from regcheck.cli.init import run_init

    run_init(paths, given(options), force=force)


@regcheck.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that sets up tab completion.

    For example, in ~/.bashrc: eval "$(regcheck completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(regcheck, {}, "regcheck", "_REGCHECK_COMPLETE", f"{shell}_source")
