"""Prints the requirements in pyproject.toml, so that pip can install them without compiling.

Usage: requirements.py [--minimum] [EXTRA ...]
"""

import argparse
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

SETTINGS = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))


def requirements_of(extra: str) -> Iterator[str]:
    """An extra's requirements, including those of the other extras that it names."""
    for requirement in SETTINGS["project"]["optional-dependencies"][extra]:
        if own := re.fullmatch(r"fasttree\[(.*)\]", requirement):
            for name in own[1].split(","):
                yield from requirements_of(name)
        else:
            yield requirement


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--minimum", action="store_true", help="pin each to its lowest version")
    parser.add_argument("extras", nargs="*")
    arguments = parser.parse_args()
    lines = [*SETTINGS["build-system"]["requires"], *SETTINGS["project"]["dependencies"]]
    lines += [line for extra in arguments.extras for line in requirements_of(extra)]
    for line in lines:
        print(line.replace(">=", "==", 1) if arguments.minimum else line)
