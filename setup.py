"""Compiles every .pyx file of the package. The rest of the build is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("FASTTREE_CHECKED") == "1"

if sys.platform == "win32":
    compile_flags = ["/O2", "/fp:precise"]
else:
    # Fused multiply-add rounds differently, so trees would differ between CPUs.
    # Nothing reads errno or traps; saying so changes no result and lets loops vectorise.
    compile_flags = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
link_flags = ["-fsanitize=address"] if CHECKED else []
if CHECKED:
    compile_flags += ["-O1", "-g", "-fno-omit-frame-pointer", *link_flags]

# Cython's memoryview support is built once, not into every module.
SHARED = "fasttree._cython_support"
sources = {SHARED: "_cython_support.c"} | {
    ".".join(path.with_suffix("").parts): path.as_posix()
    for path in sorted(Path("fasttree").rglob("*.pyx"))
}
extensions = [
    Extension(name, [source], extra_compile_args=compile_flags, extra_link_args=link_flags)
    for name, source in sources.items()
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if CHECKED else "build/c",
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
