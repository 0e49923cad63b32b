import filecmp
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib as mpl
import pytest
from hypothesis import HealthCheck, settings
from support import ROOT

import desim
from desim.cli import main


def pytest_sessionstart():
    """A compiled install is a copy, and testing an old one would say nothing about the checkout."""
    installed = Path(desim.__file__).parent
    for folder in ("desim", "schedulers", "topologies", "scenarios") * (installed.parent != ROOT):
        for path in (ROOT / folder).rglob("*.*"):
            copy = installed / path.relative_to(ROOT / "desim" if folder == "desim" else ROOT)
            if "__pycache__" not in path.parts and not (copy.exists() and filecmp.cmp(path, copy)):
                pytest.exit(f"{path} has changed. Install desim again, or with -e while you edit.")


mpl.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["desim", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return call
