"""When two labels are the same one. Training, scoring and evaluating all ask here.

It uses the standard library alone, so that an export can copy it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

NUMBER = re.compile(r"[+-]?([0-9]{1,40}(\.[0-9]*)?|\.[0-9]+)(e[+-][0-9]{1,3})?")
TRUTHS = {"true": True, "false": False}


def tidy_text(text: str) -> str:
    """The text without differences of letter width, Unicode form or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def tidy_label(label: Any) -> Any:
    return tidy_text(label) if isinstance(label, str) else label


def caseless_label(label: Any) -> Any:
    return tidy_text(label).casefold() if isinstance(label, str) else label


def label_value(label: Any) -> Any:
    """The number or truth that a label spells, as "01234" does 1234, or else its caseless text."""
    text = caseless_label(label)
    if not isinstance(text, str):
        return text
    if not NUMBER.fullmatch(text):
        return TRUTHS.get(text, text)
    whole, _, fraction = text.partition(".")
    is_whole = whole[-1:].isdigit() and "e" not in text and not fraction.strip("0")
    return int(whole) if is_whole else float(text)


class LabelMatcher:
    """Finds the training label that a person would take a label for.

    It compares ever more loosely: exactly, then without width and spacing, then without letter
    case, then by the number or truth that is spelt. The first comparison that some training label
    passes decides, and there is no match if several pass it.
    """

    def __init__(self, labels: Iterable[Any]) -> None:
        self.exact = {label: code for code, label in enumerate(labels)}
        self._loose: dict[Callable[[Any], Any], dict[Any, int]] = {}

    def code(self, label: Any) -> int:
        """The index of the training label, or -1."""
        if label in self.exact:
            return self.exact[label]
        if not isinstance(label, str):
            # Another reader has made a number or a truth of the text, so try its usual spellings.
            for text in (str(label), f"{label}.0", str(label).lower(), str(label).upper()):
                if text in self.exact:
                    return self.exact[text]
        for key in (tidy_label, caseless_label, label_value):
            code = self._codes_by(key).get(key(label))
            if code is not None:
                return code
        return -1

    def _codes_by(self, key: Callable[[Any], Any]) -> dict[Any, int]:
        if key not in self._loose:
            codes: dict[Any, int] = {}
            for label, code in self.exact.items():
                loose = key(label)
                codes[loose] = -1 if loose in codes else code
            self._loose[key] = codes
        return self._loose[key]
