"""The built-in plugins have no privileges, and SimPy's private names are used in one place."""

import ast
import re
import subprocess
import sys

import pytest
from support import ROOT

import desim

MANUAL = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
PLUGINS = sorted(
    path for folder in ("schedulers", "topologies") for path in (ROOT / folder).rglob("*.py")
)


def desim_names(path):
    """Each module of desim's that a file imports from, with the name that it takes."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            assert node.level <= len(path.relative_to(ROOT).parts) - 1, "it reaches into desim"
            if not node.level and node.module.partition(".")[0] == "desim":
                yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((a.name, None) for a in node.names if a.name.startswith("desim."))
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "desim":
            yield "desim", node.attr


@pytest.mark.parametrize("path", PLUGINS, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_built_in_plugin_imports_only_what_the_manual_offers(path):
    for module, name in desim_names(path):
        if module == "desim":
            assert name in dir(desim)
        else:
            assert module.startswith("desim.api.")
            assert f"`{module}`" in MANUAL
        assert re.search(rf"`(desim\.)?{name}\b", MANUAL), f"The manual has no {name}."


def test_only_the_clock_uses_simpys_private_names():
    private = re.compile(r"(?<!self)\._(queue|eid|ok|value|now|defused)\b|self\._(queue|eid)\b")
    users = [p.name for p in ROOT.glob("desim/**/*.py") if private.search(p.read_text("utf-8"))]
    assert users == ["clock.py"]


@pytest.mark.parametrize("name", ["hex5x20", "hall"])
def test_a_run_imports_no_library_that_only_tables_and_pictures_need(name):
    code = (
        "import sys, desim\n"
        f"desim.simulate(desim.Scenario.load({name!r}, {{'time.slots': 11}}))\n"
        "sys.exit(' '.join({'pandas', 'matplotlib', 'torch'} & sys.modules.keys()) or None)"
    )
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True, cwd=ROOT / "tests")
