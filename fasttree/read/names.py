"""Finding a column by the name that a user gave it."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from fasttree.errors import InputError

NAMES_LISTED = 12
LABELS_COMPARED = 10_000


def folded(name: str) -> str:
    """The name without what people do not see as a difference: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


class Names:
    """A table's column names. An exact match wins over one in another letter case."""

    def __init__(self, names: Iterable[str], owner: str = "the data") -> None:
        self.names = list(names)
        self.owner = owner
        self.exact: dict[str, list[int]] = defaultdict(list)
        self.loose: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self.names):
            self.exact[name].append(position)
            self.loose[folded(name)].append(position)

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


def lookalikes(labels: Sequence[object]) -> tuple[str, str] | None:
    """Two labels that may be one word typed two ways. They may also be codes, such as Aa and aa."""
    seen: dict[str, str] = {}
    for label in labels[:LABELS_COMPARED]:
        if isinstance(label, str):
            other = seen.setdefault(folded(label).rstrip("."), label)
            if other != label:
                return other, label
    return None


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:NAMES_LISTED])
    rest = len(names) - NAMES_LISTED
    return f"{shown} and {rest:,} more" if rest > 0 else shown
