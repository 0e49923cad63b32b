"""Compiles the engine with mypyc. Everything else about the package is in setup.cfg.

An editable install stays uncompiled, since a built extension would hide edits to its source. So
does an install with DESIM_COMPILE=no, or one on a machine whose C compiler doesn't work. With
DESIM_COMPILE=yes, a failure to compile stops the install.
"""

import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

# The modules that are compiled, by their package as it is installed.
COMPILED = {
    "desim/trace": "codes",
    "desim/engine/core": "[a-z]*",
    "desim/engine": "allotments arrivals bindings channels deadlines decider deferrals "
    "dispatcher interruptions orders priorities roaming sharing slots timeline window",
    "desim/api": "access appraisal bookings equations forecast host placement plan risk routes "
    "system tasks trial workflows",
    "desim/rl": "decision masks neighbours",
    "desim/schedulers": "allocators earliest_finish greedy rules",
    "desim/schedulers/portable": "shortlists",
    "desim/schedulers/heft": "calendars jobs orders places ranks selection",
    "desim/schedulers/planner": "accounts backups candidates jobs servers",
}
COMPILE = os.environ.get("DESIM_COMPILE", "").casefold()
if COMPILE not in ("", "yes", "no"):
    sys.exit(f"DESIM_COMPILE is {COMPILE!r}. It must be yes or no.")


class CompiledDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return COMPILE != "no"


class BuildEngine(build_ext):
    def run(self) -> None:
        if self.editable_mode:
            return
        self._remove_extensions()
        try:
            self._build([Extension("probe", [self._write_probe()])], tempfile.mkdtemp())
        except (BaseError, CCompilerError, OSError) as error:
            if COMPILE == "yes":
                raise
            print(
                f"desim stays uncompiled, since C can't be compiled here: {error}", file=sys.stderr
            )
            return
        self._build_engine()

    def _remove_extensions(self) -> None:
        """An earlier build's would take the place of newer source."""
        for path in Path(self.build_lib).rglob("*"):
            if path.suffix in (".so", ".pyd"):
                path.unlink()

    def _write_probe(self) -> str:
        probe = Path(self.build_temp, "probe.c")
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return 0; }\n")
        return str(probe)

    def _build_engine(self) -> None:
        from mypyc.build import mypycify

        # The package is compiled as it is installed, with the built-in plugins inside it.
        built, staged = Path(self.build_lib).absolute(), Path(self.build_temp, "source").absolute()
        shutil.rmtree(staged, ignore_errors=True)
        shutil.copytree(built, staged)
        with chdir(staged):
            sources = [
                str(path)
                for folder, names in COMPILED.items()
                for name in names.split()
                for path in sorted(Path(folder).glob(f"{name}.py"))
            ]
            # The libraries aren't installed while desim is built. CI checks the types with them.
            options = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]
            extensions = mypycify(
                [*options, "--no-site-packages", *sources],
                debug_level="0",
                group_name="desim.engine._native",
            )
            for extension in extensions:
                if os.name != "nt":  # fused operations would round otherwise than Python does
                    extension.extra_compile_args = [
                        *extension.extra_compile_args,
                        "-ffp-contract=off",
                    ]
            self._build(extensions, str(built))

    def _build(self, extensions: list[Extension], folder: str) -> None:
        command = build_ext(Distribution({"ext_modules": extensions}))
        command.build_lib, command.build_temp, command.parallel = folder, self.build_temp, True
        command.force = True
        command.ensure_finalized()
        command.run()


setup(distclass=CompiledDistribution, cmdclass={"build_ext": BuildEngine})
