import re
import runpy
import shlex
from dataclasses import fields

import pytest

from regcheck.core.options import Options


@pytest.fixture
def blocks(checkout):
    def of(page, language):
        return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (checkout / "docs" / page).read_text(encoding="utf-8"))

    return of


@pytest.fixture
def project(homes, config, blocks):
    """The config of the manual, and healthy tables for it."""
    frame = homes("data/train.csv", rows=400, id=range(400), sold_at="2024-01-01")
    frame[:300].to_csv("data/train.csv", index=False)
    frame[300:].to_csv("data/test.csv", index=False)
    config(blocks("configuration.md", "yaml")[0])


def test_the_rules_page_is_current(checkout):
    script = runpy.run_path(str(checkout / "docs/generate_rules.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["render"](), "run: make docs"


@pytest.mark.parametrize("page", ["configuration.md", "output.md", "ci.md"])
def test_the_commands_run(cli, project, blocks, page):
    commands = [shlex.split(line) for block in blocks(page, "sh") for line in block.splitlines()]
    assert {command[0] for command in commands} == {"regcheck"}
    for command in commands:
        run = cli(*command[1:])
        assert run.exit_code == 0, run.output


@pytest.mark.parametrize("page", ["configuration.md", "rules.md"])
def test_the_configs_load(cli, project, config, blocks, page):
    for text in blocks(page, "yaml"):
        config(text)
        run = cli("lint", "data/train.csv")
        assert run.exit_code == 0, run.output


def test_the_readme_shows_real_output(cli, checkout, blocks, monkeypatch):
    monkeypatch.chdir(checkout)
    command, shown = blocks("../README.md", "console")[0].split("\n", 1)
    assert cli(*shlex.split(command)[2:]).stdout == shown


def test_the_readme_commands_run(cli, blocks, homes):
    homes("homes.csv", rows=400).to_parquet("features.parquet")
    for line in blocks("../README.md", "sh")[1].splitlines():
        run = cli(*shlex.split(line, comments=True)[1:])
        assert run.exit_code == 0, run.output


def test_every_link_in_the_manual_leads_to_a_file(checkout):
    for page in [checkout / "README.md", *(checkout / "docs").glob("*.md")]:
        links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_link_to_a_section_finds_its_heading(checkout):
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page in [*checkout.glob("*.md"), *(checkout / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8")):
            assert anchor in anchors(page.parent / (path or page.name)), page.name


def test_every_option_is_listed(checkout):
    page = (checkout / "docs/configuration.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(Options) if f"| `{field.name.replace('_', '-')}` |" not in page] == []


def test_the_plugin_guide_shows_code_that_works(blocks, checkout, install, process, homes):
    rule, reporter = blocks("plugins.md", "python")
    assert rule == (checkout / "examples/plugin/regcheck_negative_fit.py").read_text()
    install(reporter)
    homes(dependent=True)
    assert process("lint", "homes.csv", "--format", "count").stdout == "1\n"
