"""A tree as one SQL expression."""

import math
from collections import Counter
from collections.abc import Callable
from functools import cache

from fasttree.errors import InputError
from fasttree.export.binary import UNDECIDED, Binary, Missing, Split, lower, statements
from fasttree.export.dialects import DIALECTS, Dialect
from fasttree.model.fitted import CLASS_TIE, Model
from fasttree.model.schema import Label
from fasttree.use.outcomes import predictions

MAX_CHARACTERS = 100_000_000
MAX_ARGUMENTS = 100  # SQLite's functions take 127
OTHER_NAMES = {"postgres": "postgresql", "mariadb": "mysql"}


def to_sql(model: Model, dialect: str = "sqlite", probability_of: Label | None = None) -> str:
    """An expression for the prediction, or for the probability of one class."""
    key = str(dialect).lower()
    if (key := OTHER_NAMES.get(key, key)) not in DIALECTS:
        raise InputError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.")
    if probability_of is not None and probability_of not in model.schema.classes:
        raise InputError(f"probability_of={probability_of!r} is not one of the tree's classes.")
    writer = Writer(model, DIALECTS[key])
    output = 0 if probability_of is None else model.schema.classes.index(probability_of)
    wants_class = probability_of is None and not model.schema.is_regression
    answers = predictions(model) if wants_class else model.answers[:, output].tolist()
    literal = cache(writer.dialect.label)

    whole = lower(model, stop_at_spread=True)
    writer.check_names(whole)
    cases = writer.cases(whole, lambda node: literal(answers[node]))
    if not any(UNDECIDED in split.sides for split in whole.splits):
        return cases
    # Only a row that meets a missing value pays for the sum over all leaves.
    tree = lower(model)
    spread = writer.likeliest_class(tree) if wants_class else writer.mean_answer(tree, output)
    return f"COALESCE({cases},\n{spread})"


class Writer:
    def __init__(self, model: Model, dialect: Dialect) -> None:
        self.model, self.dialect = model, dialect
        self.columns = model.schema.features
        self.length = 0

    def check_names(self, tree: Binary) -> None:
        if not self.dialect.ignores_case_of_names:
            return
        counts = Counter(column.name.lower() for column in self.columns)
        for name in (self.columns[feature].name for feature in tree.features):
            if counts[name.lower()] > 1:
                raise InputError(
                    f"This database cannot tell {name!r} from another column whose name differs "
                    "only in case. Rename one and train again."
                )

    def charged(self, text: str) -> str:
        """The text, once its length is set against the limit."""
        self.length += len(text)
        if self.length > MAX_CHARACTERS:
            raise InputError(
                f"This tree's SQL would pass {MAX_CHARACTERS:,} characters. "
                "Prune the tree, or use to_python or to_onnx."
            )
        return text

    def cases(self, tree: Binary, answer: Callable[[int], str]) -> str:
        """Nested CASE expressions, which give NULL where the row would be spread."""
        parts, opened = [], 0
        for level, split, value in statements(tree):
            indent = "\n" + "  " * level
            if split is not None:
                if level == opened:
                    parts.append(" CASE")
                    opened += 1
                parts.append(f"{indent}  WHEN {self.condition(split, value)} THEN")
                continue
            text = "NULL" if value == UNDECIDED else answer(value)
            if level == opened:
                parts.append(f" {text}")
            else:
                parts.append(f"{indent}  ELSE {text}{indent}END")
                opened -= 1
        return "".join(parts)[1:]

    def condition(self, split: Split, side: int) -> str:
        """True if the row takes that side, whole."""
        if split.missing.value == side:
            return f"({self.known_and(split, 1 - side)}) IS NOT {self.dialect.true}"
        return self.known_and(split, side)

    def known_and(self, split: Split, side: int) -> str:
        """True if the value is known and belongs on that side."""
        column, dialect = self.columns[split.feature], self.dialect
        all_known = split.missing is Missing.NEVER
        if split.codes:
            negated = all_known and side != split.short_side
            labels = [column.categories[code] for code in split.codes[side ^ negated]()]
            text = dialect.is_among(column, labels, negated) if labels else dialect.label(negated)
        elif split.threshold is None or split.threshold == math.inf:
            text = dialect.false if side else dialect.is_known(column)
        elif side == 0 or all_known:
            text = dialect.compare(column, ">" if side else "<=", split.threshold)
        else:
            text = dialect.is_known_above(column, split.threshold)
        return self.charged(text)

    def mean_answer(self, tree: Binary, output: int) -> str:
        """The sum over the leaves of their answer times the share of the row that reaches them."""
        answers, number = self.model.answers[:, output].tolist(), self.dialect.number
        sums: dict[Split, tuple[int, str]] = {}  # how deep each nests, and its text
        for split in reversed(tree.splits):
            terms = []
            for side, below in enumerate(split.sides):
                if isinstance(below, int) and answers[below]:
                    terms.append((0, f"{number(answers[below])} * {self.share(split, side)}"))
                elif isinstance(below, Split) and below in sums:
                    nesting, text = sums.pop(below)
                    terms.append((nesting + 1, f"({text}) * {self.share(split, side)}"))
            if not terms:
                continue
            # A parser holds two more tokens while it reads the second term, so the deeper is first.
            terms.sort(key=lambda term: -term[0])
            nesting = max(term[0] + 2 * place for place, term in enumerate(terms))
            if nesting > self.dialect.max_nesting:
                raise InputError(
                    "This tree spreads rows with missing values over its branches, and is too "
                    f"deep ({self.model.nodes.depth[-1]:,} levels) for this database to nest that "
                    "sum. Prune it, train with missing='learned', or use to_python or to_onnx."
                )
            sums[split] = nesting, "\n+ ".join(text for _, text in terms)
        return f"({sums.popitem()[1][1]})" if sums else number(0.0)

    def share(self, split: Split, side: int) -> str:
        """How much of a row at the split takes that side."""
        start = f"CASE WHEN {self.condition(split, side)} THEN 1"
        if split.missing is not Missing.SPREAD or split.shares[side] == 0:
            return f"{start} ELSE 0 END"
        share = self.dialect.number(split.shares[side])
        return f"{start} WHEN {self.condition(split, 1 - side)} THEN 0 ELSE {share} END"

    def likeliest_class(self, tree: Binary) -> str:
        order, number = self.model.schema.tie_order, self.dialect.number
        labels = [self.dialect.label(self.model.schema.classes[k]) for k in order]
        if len(order) == 1:
            return labels[0]
        if len(order) == 2:
            test = f"{self.mean_answer(tree, order[1])} > {number(1 / (2 - CLASS_TIE))}"
            return f"CASE WHEN {test} THEN {labels[1]} ELSE {labels[0]} END"
        # A later class must lead by more than rounding error to win.
        scores = [
            f"{self.mean_answer(tree, k)} * {number(1 - place * CLASS_TIE)}"
            for place, k in enumerate(order)
        ]
        winners = [f"WHEN {s} THEN {label}" for s, label in zip(scores, labels, strict=True)]
        while len(scores) > 1:
            best = f"{self.dialect.greatest}({', '.join(scores[:MAX_ARGUMENTS])})"
            scores = [*scores[MAX_ARGUMENTS:], best]
        return "\n".join(
            [f"CASE {self.charged(scores[0])}", *winners[:-1], f"ELSE {labels[-1]} END"]
        )
