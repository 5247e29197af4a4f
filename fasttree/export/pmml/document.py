"""The document's fields and models.

A tree that spreads rows needs more than a TreeModel. PMML's own strategy for that,
weightedConfidence, has no regression, and pypmml stops it at the first missing value and so
predicts otherwise. Rows with a missing value therefore go to a second model, which works out the
share of the row at each node and sums the leaves' answers.
"""

from collections.abc import Iterator

import numpy as np

from fasttree.errors import InputError
from fasttree.export.inputs import is_text, unused_name
from fasttree.export.pmml.checks import (
    Check,
    apply,
    checks_of,
    compound,
    constant,
    field_ref,
    is_string,
    quoted,
)
from fasttree.model.fitted import CLASS_TIE, Model
from fasttree.model.nodes import SPREAD, Test
from fasttree.model.schema import Column
from fasttree.use.conditions import Conditions
from fasttree.use.facts import branch_shares

MAX_DEPTH = 240  # XML parsers commonly stop at 256 levels of elements


def to_pmml(model: Model) -> str:
    """The document as text. Its output fields are "prediction" and "probability(<class>)"."""
    if (depth := model.nodes.depth[-1]) > MAX_DEPTH:
        raise InputError(
            f"PMML nests an element for each level, and parsers cannot nest {depth:,} deep (the "
            f"limit here is {MAX_DEPTH}). Prune the tree, or use to_sql, to_python or to_onnx."
        )
    return "\n".join(Document(model).lines())


class Document:
    def __init__(self, model: Model) -> None:
        self.model, self.nodes, self.schema = model, model.nodes, model.schema
        self.conditions = Conditions(model)
        features = np.unique(self.nodes.feature)[1:].tolist()
        self.inputs = [self.schema.features[feature] for feature in features]
        self.taken = set(self.schema.feature_names)
        self.target = unused_name(self.schema.target.name or "target", self.taken)
        self.taken.add(self.target)
        self.task = f'functionName="{"classification" if self.schema.classes else "regression"}"'
        self.classes = [quoted(label) for label in self.schema.classes]

    def lines(self) -> Iterator[str]:
        yield '<?xml version="1.0" encoding="UTF-8"?>'
        yield '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">'
        yield '<Header><Application name="fasttree"/></Header>'
        yield "<DataDictionary>"
        for column in self.inputs:
            # pypmml confuses the values of a categorical double with their positions.
            kind = ("categorical", "string") if is_string(column) else ("continuous", "double")
            yield data_field(column.name, column, *kind)
        optype = "categorical" if self.classes else "continuous"
        yield data_field(self.target, self.schema.target, optype, output_type(self.schema.target))
        yield "</DataDictionary>"
        spreads = (self.nodes.missing_branch == SPREAD).any()
        yield from self.both_models() if spreads else self.tree_model(is_whole=True)
        yield "</PMML>\n"

    def fields(self, with_outputs: bool = True) -> Iterator[str]:
        yield "<MiningSchema>"
        for column in self.inputs:
            yield f'<MiningField name={quoted(column.name)} invalidValueTreatment="asMissing"/>'
        yield f'<MiningField name={quoted(self.target)} usageType="target"/>'
        yield "</MiningSchema>"
        if not with_outputs:
            return
        yield "<Output>"
        name, kind = quoted(unused_name("prediction", self.taken)), output_type(self.schema.target)
        yield f'<OutputField name={name} dataType="{kind}" feature="predictedValue"/>'
        for label, value in zip(self.schema.classes, self.classes, strict=True):
            name = quoted(unused_name(f"probability({label})", self.taken))
            feature = f'feature="probability" value={value}'
            yield f'<OutputField name={name} dataType="double" {feature}/>'
        yield "</Output>"

    def both_models(self) -> Iterator[str]:
        yield f"<MiningModel {self.task}>"
        yield from self.fields(with_outputs=False)  # The chosen segment gives its own.
        yield '<Segmentation multipleModelMethod="selectFirst">'
        known = [Check(column, "isNotMissing").predicate() for column in self.inputs]
        yield f'<Segment id="complete">{compound("and", known)}'
        yield from self.tree_model(is_whole=False)
        yield '</Segment>\n<Segment id="spread"><True/>'
        yield from self.sum_model()
        yield "</Segment>\n</Segmentation>\n</MiningModel>"

    def tree_model(self, is_whole: bool) -> Iterator[str]:
        """`is_whole` if it is the only model, and so meets missing values."""
        strategy = ' missingValueStrategy="defaultChild"' * is_whole
        yield f'<TreeModel {self.task}{strategy} noTrueChildStrategy="returnLastPrediction">'
        yield from self.fields()
        model, weights = self.model, self.nodes.weight.tolist()
        waiting = [(0, "<True/>")]  # a node and its predicate; -1 closes an element
        while waiting:
            node, predicate = waiting.pop()
            if node < 0:
                yield "</Node>"
                continue
            answers, weight = model.answers[node].tolist(), weights[node]
            score = self.classes[model.labels[node]] if self.classes else f'"{answers[0]}"'
            start = f'<Node id="{node}" score={score} recordCount="{weight}"'
            children = self.nodes.children(node)
            if children and is_whole:
                start += f' defaultChild="{children[self.conditions.missing_branch[node]]}"'
            yield f"{start}>{predicate}"
            for value, share in zip(self.classes, answers, strict=False):
                count = f'recordCount="{share * weight}"'
                yield f'<ScoreDistribution value={value} {count} probability="{share}"/>'
            waiting.append((-1, ""))
            if children:
                predicates = [check.predicate() for check in checks_of(self.conditions, node)]
                waiting += reversed(list(zip(children, predicates, strict=True)))
        yield "</TreeModel>"

    def sum_model(self) -> Iterator[str]:
        method = "simplemax" if self.classes else "none"
        yield f'<RegressionModel {self.task} normalizationMethod="{method}">'
        yield from self.fields()
        ends: dict[str, int] = {}
        yield "<LocalTransformations>"
        for name, answering, expression in self.shares():
            yield f'<DerivedField name="{name}" optype="continuous" dataType="double">'
            yield f"{expression}</DerivedField>"
            if answering is not None:
                ends[name] = answering
        yield "</LocalTransformations>"
        for place, k in enumerate(self.schema.tie_order or [0]):
            category = f" targetCategory={self.classes[k]}" if self.classes else ""
            yield f'<RegressionTable intercept="0"{category}>'
            # A later class must lead by more than rounding error to win.
            answers = self.model.answers[list(ends.values()), k] * (1 - place * CLASS_TIE)
            for name, answer in zip(ends, answers.tolist(), strict=True):
                if answer:
                    yield f'<NumericPredictor name="{name}" coefficient="{answer}"/>'
            yield "</RegressionTable>"
        yield "</RegressionModel>"

    def shares(self) -> Iterator[tuple[str, int | None, str]]:
        """Fields for how much of the row takes each branch: a name, the node that answers there
        if one does, and an expression."""
        nodes, of_parent = self.nodes, branch_shares(self.nodes).tolist()
        names = [unused_name(f"share at {node}", self.taken) for node in range(len(nodes))]
        yield names[0], None, constant(1)
        for node in nodes.n_children.nonzero()[0].tolist():
            checks, arriving = checks_of(self.conditions, node), field_ref(names[node])
            for child, check in zip(nodes.children(node), checks, strict=True):
                share = apply("*", arriving, check.indicator(of_parent[child]))
                yield names[child], None if nodes.n_children[child] else child, share
            column = checks[0].column
            if nodes.test[node] == Test.MULTIWAY and len(checks) < len(column.categories):
                empty = Check(column, "isNotIn", tuple(check.values[0] for check in checks))
                name = unused_name(f"share left at {node}", self.taken)
                yield name, node, apply("*", arriving, empty.indicator(0))


def output_type(target: Column) -> str:
    types = {type(label) for label in target.categories}
    if types == {bool}:
        return "boolean"
    return "string" if is_text(target) else "integer" if types == {int} else "double"


def data_field(name: str, column: Column, optype: str, data_type: str) -> str:
    values = "".join(f"<Value value={quoted(label)}/>" for label in column.categories)
    attributes = f'name={quoted(name)} optype="{optype}" dataType="{data_type}"'
    return f"<DataField {attributes}>{values}</DataField>"
