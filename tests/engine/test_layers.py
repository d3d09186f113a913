"""Imports run one way, late ones too, and the built-in rules use nothing that an outside plugin could not."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest

import regcheck
import regcheck_checks
from regcheck import pictures
from regcheck.core.options import Options

HOST, RULES = Path(regcheck.__file__).parent, Path(regcheck_checks.__file__).parent
MANUAL = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text(encoding="utf-8")
DOCUMENTED = {word for code in re.findall(r"`([^`\n]+)`", MANUAL) for word in re.findall(r"\w+", code)}
# Each may import those after it.
LAYERS = [
    *("__main__", "cli", "testing", "api", "run", "mending", "baseline", "reporters", "config", "plugin", "pictures"),
    *("statistics", "screen", "model", "profile", "design", "executors", "readers", "algebra", "core"),
]
PUBLIC = {"regcheck": regcheck.__all__, "regcheck.pictures": [name for name in dir(pictures) if name[0] != "_"]}


def parsed(folder):
    for path in sorted(folder.rglob("*.py")):
        name = ".".join(path.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
        yield name, ast.parse(path.read_text(encoding="utf-8"))


MODULES = dict([*parsed(HOST), *parsed(RULES)])


def imported(module):
    """The project's modules that one imports, each with the name that it takes from there."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom) and node.module in MODULES:
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield (whole, None) if whole in MODULES else (node.module, alias.name)


HOST_MODULES = [name for name in MODULES if name.startswith("regcheck.")]
RULE_MODULES = [name for name in MODULES if name.startswith("regcheck_checks")]


@pytest.mark.parametrize("module", HOST_MODULES)
def test_the_host_imports_only_downward(module):
    lower = LAYERS[LAYERS.index(module.split(".")[1]) :]
    for source, name in imported(module):
        assert name == "__version__" or (source.startswith("regcheck.") and source.split(".")[1] in lower)


def test_there_is_no_import_cycle():
    graph = {module: {source for source, name in imported(module) if name != "__version__"} for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_algebra_knows_no_tables():
    sources = {source for module in HOST_MODULES if ".algebra" in module for source, _ in imported(module)}
    assert {source.split(".")[1] for source in sources} == {"algebra", "core"}


@pytest.mark.parametrize("module", RULE_MODULES)
def test_the_rules_import_only_public_names(module):
    for source, name in imported(module):
        assert source in RULE_MODULES or name in PUBLIC.get(source, ())


def test_the_host_names_no_rule():
    names = {rule.name for rule in regcheck_checks.regcheck_checks()}
    for module in HOST_MODULES:
        assert not names & {node.value for node in ast.walk(MODULES[module]) if isinstance(node, ast.Constant)}, module


def attributes(tree):
    return (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))


def members(modules):
    """The names of the methods and fields of these modules' classes."""
    for owner in (node for module in modules for node in ast.walk(MODULES[module]) if isinstance(node, ast.ClassDef)):
        yield from (node.name for node in owner.body if isinstance(node, ast.FunctionDef))
        yield from (node.target.id for node in owner.body if isinstance(node, ast.AnnAssign))
        yield from (node.attr for node in attributes(owner) if isinstance(node.ctx, ast.Store))


def test_whatever_the_rules_use_of_the_host_is_in_the_manual():
    engine = [module for module in HOST_MODULES if module.split(".")[1] in LAYERS[LAYERS.index("plugin") :]]
    engine = [module for module in engine if not module.startswith(("regcheck.readers", "regcheck.executors"))]
    used = {node.attr for module in RULE_MODULES for node in attributes(MODULES[module])}
    own = {
        *members(RULE_MODULES),
        *dir(np),
        *dir(np.ndarray),
        *dir(np.linalg),
        *dir(np.add),
        *dir(Options),
        *dir(str),
        *dir(list),
    }
    names = {name for module in RULE_MODULES for source, name in imported(module) if source in PUBLIC}
    assert (names | used.intersection(members(engine)) - own) - DOCUMENTED == set()
