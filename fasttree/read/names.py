"""Finding a column by the name that a user gave it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

from fasttree.errors import InputError

NAMES_LISTED = 12
# "None", "unknown" and "-" are left out, because each is a real class in some tables.
NO_LABEL = re.compile(r"\?|n/a|n\.a\.|nan|null|\(null\)|<na>|\\n|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)


def folded(name: str) -> str:
    """The name in a form that ignores case, spacing, single quotes and Unicode's variants."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip("'")
    return " ".join(plain.replace("_", " ").split())


class Names:
    """A table's column names. An exact match wins over one in another letter case."""

    def __init__(self, names: Iterable[str], owner: str = "the data") -> None:
        self.names = list(names)
        self.owner = owner
        self.exact = positions_by_key(self.names)

    @cached_property
    def loose(self) -> dict[str, list[int]]:
        return positions_by_key(map(folded, self.names))

    def matches(self, name: str) -> list[int]:
        return self.exact.get(name) or self.loose.get(folded(name), [])

    def position(self, name: str) -> int:
        """Where the column is. Raises an error that suggests the nearest name."""
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        if found:
            places = " and ".join(str(position + 1) for position in found[:NAMES_LISTED])
            raise InputError(
                f"columns {places} of {self.owner} are each named {name!r}; rename one, "
                "or name a file's columns with --names A,B,... (names=[...])"
            )
        nearest = difflib.get_close_matches(folded(name), self.loose, n=1)
        if nearest:
            hint = f"did you mean {self.names[self.loose[nearest[0]][0]]!r}?"
        else:
            hint = f"its columns are {listing(self.names)}"
        raise InputError(f"{self.owner} has no column {name!r}; {hint}")

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where each column is. Two names that differ in case never share one column."""
        found = [self.position(name) for name in names]
        claimed: dict[int, str] = {}
        for name, position in zip(names, found, strict=True):
            other = claimed.setdefault(position, name)
            if other != name:
                absent = other if name in self.exact else name
                raise InputError(f"{self.owner} has no column {absent!r}")
        return found


def positions_by_key(keys: Iterable[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, key in enumerate(keys):
        positions.setdefault(key, []).append(position)
    return positions


def missing_labels(labels: Iterable[object]) -> set[str]:
    """Those of a target's labels that mean that the row has no target, such as ? and N/A."""
    texts = {label for label in labels if isinstance(label, str)}
    missing = {text for text in texts if NO_LABEL.fullmatch(text.strip())}
    # NA is North America or Namibia among codes such as EU and APAC, but not among YES and NO.
    others = texts - missing - {"NA", "YES", "NO", "TRUE", "FALSE"}
    among_codes = others and all(text.isupper() and len(text) > 1 for text in others)
    return missing if among_codes else missing | (texts & {"NA"})


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:NAMES_LISTED])
    rest = len(names) - NAMES_LISTED
    return f"{shown} and {rest:,} more" if rest > 0 else shown
