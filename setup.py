"""Builds the Cython kernels and puts the migrations in the wheel. The rest is in pyproject.toml.

RIMLINE_CHECKED=1 builds the kernels with bounds checks.
"""

import os
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

CHECKED = os.environ.get("RIMLINE_CHECKED") == "1"
# No -march and no fused multiply-adds: one wheel runs, and rounds alike, on every processor.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]
# Cython's support code is compiled once into this module, not into every kernel.
SUPPORT = "rimline._cython_support"
NO_COMPILER = """
Rimline needs a C compiler and Python's headers to build, and {missing}.
  Debian, Ubuntu: apt install build-essential python3-dev
  Fedora:         dnf install gcc python3-devel
  macOS:          xcode-select --install
"""


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        if not shutil.which(compiler := self.compiler.compiler_so[0]):
            raise SystemExit(NO_COMPILER.format(missing=f"{compiler} was not found"))
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            raise SystemExit(NO_COMPILER.format(missing="Python.h was not found"))
        self.parallel = os.cpu_count()
        super().build_extensions()


class BuildWithMigrations(build_py):
    def run(self) -> None:
        super().run()
        self.copy_tree("migrations", f"{self.build_lib}/rimline_migrations")


kernels = [
    Extension(".".join(source.with_suffix("").parts[1:]), [str(source)], extra_compile_args=FLAGS)
    for source in sorted(Path("shared").rglob("*.pyx"))
]
support = Extension(SUPPORT, ["build/cython/_cython_support.c"], extra_compile_args=FLAGS)
setup(
    cmdclass={"build_ext": BuildKernels, "build_py": BuildWithMigrations},
    ext_modules=cythonize(
        [*kernels, support],
        build_dir="build/cython-checked" if CHECKED else "build/cython",
        include_path=["shared"],
        shared_utility_qualified_name=SUPPORT,
        compiler_directives={
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
