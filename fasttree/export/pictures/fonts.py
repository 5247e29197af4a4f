"""Estimates the width of text, and shortens or wraps text to fit a width.

The program that shows an SVG chooses the font, so the estimates err on the wide side. They follow
DejaVu Sans, which is matplotlib's default and is wider than the usual system fonts.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

# The regular and bold widths of each group of letters, in units of the font size.
WIDTHS = {
    "'ijlIJ ,.·": (0.32, 0.38),
    "/:;\\|f-()[]t!r": (0.41, 0.49),
    '"*_`sz?c': (0.55, 0.60),
    "LFkvxyPTYaoeESbdghnpqu$0123456789{}": (0.64, 0.72),
    "KAVBRXZCUHNDG&OQ": (0.79, 0.87),
    "w#+<=>^~≤±": (0.84, 0.92),
    "M%mW@…": (1.0, 1.1),
}
WIDTH_OF = {letter: widths for letters, widths in WIDTHS.items() for letter in letters}

WORD_END = re.compile(r"[ _./…-]|[a-z](?=[A-Z])")
NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class Font(NamedTuple):
    size: float
    bold: bool = False

    def width(self, text: str) -> float:
        return self.size * sum(letter_widths(letter)[self.bold] for letter in text)

    def shorten(self, text: str, room: float) -> str:
        """Drop the middle if need be, since long names often differ only at one end."""
        text = xml_safe(text)
        if len(text) <= room and self.width(text) <= room:
            return text
        room -= self.width("…")
        start = self._prefix(text, 0.65 * room)
        end = self._prefix(text[::-1], room - self.width(start))[::-1]
        return f"{start}…{end}"

    def fold(self, text: str, room: float) -> tuple[str, ...]:
        """The text on one line, or else on two, with the break between words if possible."""
        text = self.shorten(text, 1.9 * room)
        width = self.width(text)
        if width <= room:
            return (text,)
        least = len(text) - len(self._prefix(text[::-1], room))
        most = len(self._prefix(text, room))
        middle = len(self._prefix(text, width / 2))
        breaks = [found.end() for found in WORD_END.finditer(text) if least <= found.end() <= most]
        at = min(breaks, key=lambda at: abs(at - middle), default=middle)
        return text[:at].rstrip(), text[at:]

    def wrap(self, values: Sequence[str], room: float, max_lines: int) -> list[str]:
        """The values as lines of a list, ending in a count of those that did not fit."""
        lines: list[list[str]] = []
        for value in values:
            # One name may overrun the line a little, which reads better than cutting it.
            value = self.shorten(value, 1.3 * room)
            if lines and self.width(", ".join([*lines[-1], value])) <= room:
                lines[-1].append(value)
            elif len(lines) < max_lines:
                lines.append([value])
            else:
                break
        last = lines[-1]
        while hidden := len(values) - sum(map(len, lines)):
            more = f"+{hidden:,} more"
            if not last or self.width(", ".join([*last, more])) <= room:
                last.append(more)
                break
            last.pop()
        return ",\n".join(", ".join(line) for line in lines).split("\n")

    def _prefix(self, text: str, room: float) -> str:
        for length, letter in enumerate(text):
            room -= self.width(letter)
            if room < 0:
                return text[:length]
        return text


HEADING = Font(17, bold=True)
TITLE = Font(13, bold=True)
LABEL = Font(12)
SMALL = Font(10.5)
TINY = Font(9.5)


@lru_cache(maxsize=4096)
def letter_widths(letter: str) -> tuple[float, float]:
    base = unicodedata.normalize("NFD", letter)[0]
    if base in WIDTH_OF:
        return WIDTH_OF[base]
    category = unicodedata.category(letter)
    if category in ("Mn", "Me", "Cf"):
        return 0, 0
    if category == "So":  # These symbols include emoji, which are wide.
        return 1.3, 1.3
    if unicodedata.east_asian_width(letter) in "WF":
        return 1, 1
    return (0.8, 0.9) if category == "Ll" else (1.0, 1.15)


def xml_safe(text: str) -> str:
    """Replaces the few code points that no XML or UTF-8 file may hold."""
    return NOT_XML.sub("\ufffd", text)
