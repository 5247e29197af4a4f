"""A branch's test in PMML's two notations: as a predicate, and as a number that is 1 or 0."""

import math
import re
import sys
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from fasttree.errors import InputError
from fasttree.export.inputs import is_text
from fasttree.model.nodes import Test
from fasttree.model.schema import CODED_KINDS, Column, Kind, Label
from fasttree.use.conditions import Conditions, codes_in

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Labels that an Array cannot hold reliably: its only escape is \", and parsers fold white space.
NOT_IN_ARRAY = re.compile(r'["\\]|[^\S ]|^ | $|  |^$')


class Check(NamedTuple):
    column: Column
    operator: str  # PMML's name for it
    values: tuple[Label, ...] = ()

    def predicate(self) -> str:
        field = f"field={quoted(self.column.name)}"

        def simple(operator: str, values: tuple[Label, ...]) -> str:
            compared = f" value={quoted(values[0])}" if values else ""
            return f'<SimplePredicate {field} operator="{operator}"{compared}/>'

        if self.operator not in ("isIn", "isNotIn"):
            return simple(self.operator, self.values)
        joiner, operator = ("or", "equal") if self.operator == "isIn" else ("and", "notEqual")
        texts = [value_text(label) for label in self.values]
        if len(texts) == 1 or not is_string(self.column) or any(map(NOT_IN_ARRAY.search, texts)):
            return compound(joiner, [simple(operator, (label,)) for label in self.values])
        words = " ".join(f'"{escape(text)}"' for text in texts)
        return (
            f'<SimpleSetPredicate {field} booleanOperator="{self.operator}">'
            f'<Array n="{len(texts)}" type="string">{words}</Array></SimpleSetPredicate>'
        )

    def indicator(self, if_missing: float) -> str:
        """An expression that is 1 if the test holds, 0 if not, and `if_missing` with no value."""
        field = field_ref(self.column.name)
        if self.values and is_string(self.column):
            # Labels stay in attributes, where their white space is safe.
            matches = [
                f"<NormDiscrete field={quoted(self.column.name)} value={quoted(label)}/>"
                for label in self.values
            ]
            found = apply("sum", *matches, constant(0))
            holds = apply("equal", found, constant(self.operator == "isIn"))
        else:
            holds = apply(self.operator, field, *map(constant, self.values))
        known = apply("if", holds, constant(1), constant(0))
        return apply("if", apply("isMissing", field), constant(if_missing), known)


def checks_of(conditions: Conditions, node: int, spelt: list[list[Label]]) -> list[Check]:
    """The test for each stored child. A row that passes none takes an empty branch.

    `spelt` has the spellings of each category of the node's column.
    """
    column, nodes = conditions.columns[conditions.feature[node]], conditions.nodes
    threshold = float(nodes.threshold[node])
    if conditions.test[node] == Test.MULTIWAY:
        return [Check(column, "isIn", tuple(spelt[code])) for code in nodes.listed_at(node)]
    presence = [Check(column, "isNotMissing"), Check(column, "isMissing")]
    if threshold == math.inf:
        return presence
    if threshold == -math.inf:  # Not every consumer can parse an infinity.
        lowest = (-sys.float_info.max,)
        return [Check(column, "lessThan", lowest), Check(column, "greaterOrEqual", lowest)]
    if column.kind not in CODED_KINDS:
        return [
            Check(column, operator, (threshold,)) for operator in ("lessOrEqual", "greaterThan")
        ]

    side = 0 if column.kind is Kind.ORDERED else 1 - int(nodes.other_branch[node])
    codes = codes_in(conditions.entering(conditions.first_child[node] + side))
    labels = tuple(label for code in codes for label in spelt[code])
    pair = [Check(column, "isIn", labels), Check(column, "isNotIn", labels)]
    pair = pair if labels else presence[::-1]
    return pair[::-1] if side else pair


def is_string(column: Column) -> bool:
    """Whether the field is a string. Booleans are, as pypmml may read a missing one as false."""
    return is_text(column) or any(isinstance(label, bool) for label in column.categories)


def value_text(label: Label) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def quoted(label: Label) -> str:
    """The label as the value of an XML attribute, with its quotes."""
    if NOT_XML.search(text := value_text(label)):
        raise InputError(f"XML cannot hold the control character in {label!r}. Rename it.")
    return quoteattr(text)


def compound(joiner: str, predicates: list[str]) -> str:
    if len(predicates) == 1:
        return predicates[0]
    return (
        f'<CompoundPredicate booleanOperator="{joiner}">{"".join(predicates)}</CompoundPredicate>'
    )


def apply(function: str, *arguments: str) -> str:
    return f'<Apply function="{function}">{"".join(arguments)}</Apply>'


def field_ref(name: str) -> str:
    return f"<FieldRef field={quoted(name)}/>"


def constant(number: Label) -> str:
    return f'<Constant dataType="double">{float(number)}</Constant>'
