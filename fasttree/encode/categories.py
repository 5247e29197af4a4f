"""From the labels that a column has to its categories, with one spelling for each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from fasttree.encode.statistics import LabelStatistics
from fasttree.model.labels import caseless_label, tidy_text
from fasttree.model.schema import Column, Kind, Label

SHORT_CODE = 4  # characters
SHORT_WORDS = frozenset({"no", "ok", "ja", "si", "sí", "да"})  # of two letters, but no codes
GENOTYPE = re.compile(r"(([a-z])\2)+")  # such as AaBb, in lower case


def categorical_column(name: str, statistics: LabelStatistics, merge_spellings: bool) -> Column:
    """Its categories are the declared labels in their order, or else those counted, sorted."""
    if statistics.declared:
        kind = Kind.ORDERED if statistics.ordered else Kind.CATEGORY
        return Column(name, kind, tuple(statistics.labels))
    counts = statistics.present()
    usual = _usual_spellings(counts) if merge_spellings else {}
    if not usual:
        return Column(name, Kind.CATEGORY, tuple(sorted_labels(counts)))
    categories = tuple(sorted_labels(counts.keys() - usual.keys()))
    codes = {label: code for code, label in enumerate(categories)}
    aliases = tuple((other, codes[usual[other]]) for other in sorted(usual))
    return Column(name, Kind.CATEGORY, categories, aliases=aliases)


def sorted_labels(labels: Iterable[Label]) -> list[Label]:
    """Numbers come before text."""
    labels = list(labels)
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda label: (isinstance(label, str), label))


def _usual_spellings(counts: Mapping[Label, int]) -> dict[str, str]:
    """For each label that is a rarer spelling of another, the commonest spelling."""
    texts = [label for label in counts if isinstance(label, str)]
    caseless = list(map(caseless_label, texts))
    if len(set(caseless)) == len(texts):
        return {}
    usual: dict[str, str] = {}
    for alike in _grouped(texts, caseless):
        for same in _grouped(alike, map(tidy_text, alike)) if _case_matters(alike) else [alike]:
            best = min(same, key=lambda text: (-counts[text], _oddness(text), text))
            usual |= {text: best for text in same if text != best}
    return usual


def _grouped(texts: Iterable[str], keys: Iterable[str]) -> list[list[str]]:
    """The texts that share a key with another, by key."""
    groups = defaultdict(list)
    for text, key in zip(texts, keys, strict=True):
        groups[key].append(text)
    return [group for group in groups.values() if len(group) > 1]


def _case_matters(spellings: list[str]) -> bool:
    """Whether they are short codes, such as Aa and aa or mAh and MAh, rather than one word."""
    caseless = caseless_label(spellings[0])
    if GENOTYPE.fullmatch(caseless):
        return True
    if len(caseless) > SHORT_CODE or caseless in SHORT_WORDS:
        return False
    is_typed_as_word = all(_has_usual_case(tidy_text(text)) for text in spellings)
    return sum(map(str.isalpha, caseless)) <= 2 or not is_typed_as_word


def _has_usual_case(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.capitalize(), text.title())


def _oddness(text: str) -> tuple[bool, bool]:
    """Among equally common spellings, a tidy one wins, and then one that is not all capitals."""
    return text != tidy_text(text), text.isupper()


def lookalikes(column: Column) -> tuple[str, str] | None:
    """Two categories that may be one word typed two ways, though they were kept apart."""
    seen: dict[str, str] = {}
    for label in column.categories[:10_000]:
        if isinstance(label, str):
            other = seen.setdefault(caseless_label(label).replace("_", " ").rstrip("."), label)
            if other != label:
                return other, label
    return None
