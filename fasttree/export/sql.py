"""A tree as one SQL expression."""

import math
from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.export.binary import Binary, Missing, Split, lower, statements
from fasttree.export.choice import ClassChoice, class_choice
from fasttree.export.dialects import DIALECTS, Dialect
from fasttree.export.stored_texts import StoredTexts, stored_texts
from fasttree.model.decision import CLASS_TIE
from fasttree.model.fitted import Model
from fasttree.model.schema import Label
from fasttree.use.outcomes import predictions

MAX_CHARACTERS = 100_000_000
MAX_ARGUMENTS = 100  # SQLite's functions take at most 127.
FREE_NESTING = 8  # levels of CASE that every parser has room for
OTHER_NAMES = {"postgres": "postgresql", "mariadb": "mysql"}


def to_sql(
    model: Model,
    dialect: str = "sqlite",
    probability_of: Label | None = None,
    output: str = "prediction",
) -> str:
    """An expression for the prediction, for the probability of one class, or for the leaf."""
    key, classes = str(dialect).lower(), model.schema.classes
    if (key := OTHER_NAMES.get(key, key)) not in DIALECTS:
        raise InputError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.")
    if output not in ("prediction", "leaf"):
        raise InputError(
            f"output must be 'prediction' or 'leaf', not {output!r}. "
            "For a probability, name its class in probability_of."
        )
    if probability_of is not None and output == "leaf":
        raise InputError("An expression gives one value: leave out probability_of or output.")
    if probability_of is not None and probability_of not in classes:
        raise InputError(f"probability_of={probability_of!r} is not one of the tree's classes.")
    writer = Writer(model, DIALECTS[key])
    whole = lower(model, stop_at_fractional=True)
    writer.check_names(whole)
    if output == "leaf":
        return writer.cases(whole, lambda node: str(~node if node < 0 else node))

    numbers = model.answers[:, 0 if probability_of is None else classes.index(probability_of)]
    wants_class = probability_of is None and not model.schema.is_regression
    answers = predictions(model) if wants_class else numbers.tolist()
    literal = cache(writer.dialect.label)
    cases = writer.cases(whole, lambda node: "NULL" if node < 0 else literal(answers[node]))
    if not any(isinstance(side, int) and side < 0 for s in whole.splits for side in s.sides):
        return cases
    # The sum over all leaves is slow, so it is evaluated only for the rows that are spread.
    tree = lower(model)
    spread = writer.chosen_class(tree) if wants_class else writer.weighted_sum(tree, numbers)
    return f"COALESCE({cases},\n{spread})"


class Writer:
    def __init__(self, model: Model, dialect: Dialect) -> None:
        self.model, self.dialect = model, dialect
        self.columns = model.schema.features
        self.length = 0
        self._texts: dict[int, StoredTexts | None] = {}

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

    def counted(self, text: str) -> str:
        """Returns the text, after adding its length to the total and checking the limit."""
        self.length += len(text)
        if self.length > MAX_CHARACTERS:
            raise InputError(
                f"This tree's SQL would pass {MAX_CHARACTERS:,} characters. "
                "Prune the tree, or use to_python or to_onnx."
            )
        return text

    def cases(self, tree: Binary, answer: Callable[[int], str]) -> str:
        """Nested CASE expressions. `answer` gives the SQL for the node at which a row ends."""
        parts, opened = [], 0
        for level, split, value in statements(tree, FREE_NESTING):
            indent = "\n" + "  " * level
            if split is not None:
                if level == opened:
                    parts.append(" CASE")
                    opened += 1
                parts.append(f"{indent}  WHEN {self.condition(split, value)} THEN")
                continue
            text = answer(value)
            if level == opened:
                parts.append(f" {text}")
            else:
                parts.append(f"{indent}  ELSE {text}{indent}END")
                opened -= 1
        return "".join(parts)[1:]

    def condition(self, split: Split, side: int) -> str:
        """True if the whole row takes that side. Otherwise it is false or NULL."""
        test = self.category_test if split.codes else self.threshold_test
        return self.counted(test(split, side))

    def threshold_test(self, split: Split, side: int) -> str:
        column, dialect = self.columns[split.feature], self.dialect
        assert split.threshold is not None
        takes_missing = split.missing.value == side
        if split.threshold == math.inf:  # Every known value takes side 0.
            if takes_missing:
                return dialect.is_missing(column) if side else dialect.label(True)
            return dialect.label(False) if side else dialect.is_known(column)
        test = dialect.compare(column, ">" if side else "<=", split.threshold)
        # NULL fails both comparisons, but NaN sorts above all numbers and so passes ">".
        if takes_missing:
            return f"{test} OR {dialect.is_null(column) if side else dialect.is_missing(column)}"
        if side and split.missing is not Missing.NEVER and dialect.can_hold_nan(column):
            return f"{test} AND {dialect.is_number(column)}"
        return test

    def category_test(self, split: Split, side: int) -> str:
        """An unseen category counts as missing, so the side that takes those needs NOT IN."""
        assert split.codes is not None
        column, dialect = self.columns[split.feature], self.dialect
        takes_missing = split.missing.value == side
        negated = takes_missing or (split.missing is Missing.NEVER and side != split.short_side)
        codes, operand = split.codes[side ^ negated](), dialect.name(column.name)
        if not codes:
            return dialect.label(negated)
        labels = [column.categories[code] for code in codes]
        if texts := self.texts_of(split.feature):
            labels = [text for code in codes for text in texts.by_code[code]]
            operand = dialect.as_text(operand, texts.trimmed)
        test = f"{operand} {'NOT ' * negated}IN ({', '.join(map(dialect.member, labels))})"
        return f"{test} OR {dialect.is_null(column)}" if takes_missing else test

    def texts_of(self, feature: int) -> StoredTexts | None:
        """None if the column's categories are numbers or booleans."""
        if feature not in self._texts:
            column = self.columns[feature]
            is_text = any(isinstance(label, str) for label in column.categories)
            self._texts[feature] = (
                stored_texts(column, self.dialect.has_booleans) if is_text else None
            )
        return self._texts[feature]

    def weighted_sum(self, tree: Binary, by_node: NDArray[np.float64]) -> str:
        """The sum over the leaves of their number times the share of the row that reaches them."""
        answers, number = by_node.tolist(), self.dialect.number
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
            # The deeper term goes first: while a parser reads the second, its stack holds two
            # more tokens.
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
        if split.missing is not Missing.FRACTIONAL or split.shares[side] == 0:
            return f"{start} ELSE 0 END"
        share = self.dialect.number(split.shares[side])
        return f"{start} WHEN {self.condition(split, 1 - side)} THEN 0 ELSE {share} END"

    def chosen_class(self, tree: Binary) -> str:
        """The class of a row that is spread, by the tree's costs or cutoff if it has them."""
        model, choice = self.model, class_choice(self.model)
        best = self.best_candidate(tree, choice)
        if choice.positive is None:
            return best
        probability = self.weighted_sum(tree, model.answers[:, choice.positive])
        test = f"{probability} >= {self.dialect.number(choice.cutoff)}"
        positive = self.dialect.label(model.schema.classes[choice.positive])
        return f"CASE WHEN {test} THEN {positive} ELSE {best} END"

    def best_candidate(self, tree: Binary, choice: ClassChoice) -> str:
        """A later candidate must lead by more than rounding error to win."""
        number, by_node = self.dialect.number, choice.scores(self.model.answers)
        labels = [self.dialect.label(self.model.schema.classes[k]) for k in choice.candidates]
        if len(labels) == 1:
            return labels[0]
        if len(labels) == 2:
            if choice.weights is None and choice.positive is None:
                # The probabilities add up to 1, so one is enough, and it has fewer terms.
                lead, needed = by_node[:, 1], 1 / (2 - CLASS_TIE)
            else:
                lead, needed = by_node[:, 1] * (1 - CLASS_TIE) - by_node[:, 0], 0.0
            test = f"{self.weighted_sum(tree, lead)} > {number(needed)}"
            return f"CASE WHEN {test} THEN {labels[1]} ELSE {labels[0]} END"
        scores = [
            f"{self.weighted_sum(tree, column)} * {number(1 - place * CLASS_TIE)}"
            for place, column in enumerate(by_node.T)
        ]
        winners = [f"WHEN {s} THEN {label}" for s, label in zip(scores, labels, strict=True)]
        while len(scores) > 1:
            best = f"{self.dialect.greatest}({', '.join(scores[:MAX_ARGUMENTS])})"
            scores = [*scores[MAX_ARGUMENTS:], best]
        return "\n".join(
            [f"CASE {self.counted(scores[0])}", *winners[:-1], f"ELSE {labels[-1]} END"]
        )
