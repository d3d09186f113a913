from pathlib import Path

import pytest
import yaml


def datasets():
    return yaml.safe_load(Path(".regcheck.yml").read_text())["datasets"]


def test_finds_the_tables_and_their_identifiers(cli, homes, tables):
    names = [f"owner {number}" for number in range(200)]
    homes("data/homes.csv", homeId=range(900, 1100), year=range(1800, 2000), owner=names, zip_code=[1, 2, 3, 4] * 50)
    homes("data/sales/year=2024/part-0.parquet")
    homes(".cache/hidden.csv"), homes("env/lib/sample.csv"), homes("requirements.txt")
    Path("env/pyvenv.cfg").touch()
    assert cli("init").exit_code == 0
    assert datasets() == [{"path": "data/homes.csv", "exclude": ["homeId", "owner"]}, {"path": "data/sales"}]
    text = Path(".regcheck.yml").read_text()
    assert "# target: price" in text
    assert "# categorical: [zip_code]" in text
    assert [table["target"] for table in tables()] == [None, None]


def test_every_suggestion_can_be_uncommented(cli, homes, config, tables):
    homes()
    cli("init")
    lines = Path(".regcheck.yml").read_text().splitlines()
    keys = ("# baseline:", "# rules:", "#   ", "# target:")
    config("\n".join(line.replace("# ", "", 1) if line.strip().startswith(keys) else line for line in lines))
    assert tables("--update-baseline")[0]["target"] == "price"


def test_never_overwrites_unasked(cli, homes, config):
    homes()
    config("# mine")
    assert "--force" in cli("init").stderr
    assert Path(".regcheck.yml").read_text() == "# mine"
    cli("init", "--force", "--target", "AGE", "--delimiter", ",")
    assert datasets() == [{"path": "homes.csv", "target": "age", "delimiter": ","}]


@pytest.mark.parametrize("name", ["*_id", "a, b: #id", "line\nbreak id", "\x1b[2J\u202e id", "größe id", "null"])
def test_odd_names_come_back_exact(cli, homes, tables, name):
    homes("a [1].parquet", **{name: [f"row {number}" for number in range(200)]})
    cli("init")
    assert datasets()[0]["exclude"] == [name]
    assert tables()[0]["findings"] == []


def test_an_unreadable_table_is_told(cli, homes):
    Path("empty.csv").touch()
    assert cli("init").exit_code == cli("init", "empty.csv").exit_code == 2
    assert not Path(".regcheck.yml").exists()
    homes()
    assert "left out empty.csv" in cli("init").stderr
    assert datasets() == [{"path": "homes.csv"}]


def test_suggests_the_time_the_group_and_the_key_of_a_panel(cli, homes, config, tables):
    homes(firm=[f"f{row // 10}" for row in range(200)], year=[*range(2010, 2020)] * 20)
    cli("init", "--target", "price")
    text = Path(".regcheck.yml").read_text()
    for line in "time: year", "group: firm", "key: [firm, year]":
        assert f"# {line}" in text
        text = text.replace(f"# {line}", line)
    config(text)
    assert "firm" not in tables()[0]["features"]
