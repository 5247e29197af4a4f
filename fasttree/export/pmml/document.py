"""The document's fields and models.

A tree that spreads rows needs more than a TreeModel. PMML's own strategy for that,
weightedConfidence, has no regression, and pypmml stops it at the first missing value and so
predicts otherwise. Rows with a missing value therefore go to a second model, which works out the
share of the row at each node, sums the leaves' answers, and chooses the class from those sums.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from fasttree.errors import InputError
from fasttree.export.choice import class_choice
from fasttree.export.inputs import is_text, spellings, unused_name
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
from fasttree.model.decision import CLASS_TIE
from fasttree.model.fitted import Model
from fasttree.model.nodes import FRACTIONAL, Test
from fasttree.model.schema import Column, Label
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
        self.spellings = {feature: spellings(self.schema.features[feature]) for feature in features}
        self.taken = set(self.schema.feature_names)
        self.target = unused_name(self.schema.target.name or "target", self.taken)
        self.taken.add(self.target)
        self.task = f'functionName="{"classification" if self.schema.classes else "regression"}"'
        self.classes = [quoted(label) for label in self.schema.classes]
        self.optype = "categorical" if self.classes else "continuous"

    def lines(self) -> Iterator[str]:
        yield '<?xml version="1.0" encoding="UTF-8"?>'
        yield '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">'
        yield '<Header><Application name="fasttree"/></Header>'
        yield "<DataDictionary>"
        for column in self.inputs:
            # pypmml confuses the values of a categorical double with their positions.
            kind = ("categorical", "string") if is_string(column) else ("continuous", "double")
            yield data_field(column.name, chain(*spellings(column)), *kind)
        target = self.schema.target
        yield data_field(self.target, target.categories, self.optype, output_type(target))
        yield "</DataDictionary>"
        spreads = (self.nodes.missing_branch == FRACTIONAL).any()
        yield from self.both_models() if spreads else self.tree_model(is_whole=True)
        yield "</PMML>\n"

    def checks(self, node: int) -> list[Check]:
        return checks_of(self.conditions, node, self.spellings[self.conditions.feature[node]])

    def mining_schema(self) -> Iterator[str]:
        yield "<MiningSchema>"
        for column in self.inputs:
            yield f'<MiningField name={quoted(column.name)} invalidValueTreatment="asMissing"/>'
        yield f'<MiningField name={quoted(self.target)} usageType="target"/>'
        yield "</MiningSchema>"

    def outputs(self, probability_fields: Sequence[str] = ()) -> Iterator[str]:
        """The probabilities are the model's own, unless derived fields are named for them."""
        yield "<Output>"
        name = quoted(unused_name("prediction", self.taken))
        kind = f'optype="{self.optype}" dataType="{output_type(self.schema.target)}"'
        yield f'<OutputField name={name} {kind} feature="predictedValue"/>'
        for k, label in enumerate(self.schema.classes):
            name = quoted(unused_name(f"probability({label})", self.taken))
            start = f'<OutputField name={name} optype="continuous" dataType="double"'
            if probability_fields:
                source = field_ref(probability_fields[k])
                yield f'{start} feature="transformedValue">{source}</OutputField>'
            else:
                yield f'{start} feature="probability" value={self.classes[k]}/>'
        yield "</Output>"

    def both_models(self) -> Iterator[str]:
        yield f"<MiningModel {self.task}>"
        yield from self.mining_schema()  # The outputs are those of the segment that is chosen.
        yield '<Segmentation multipleModelMethod="selectFirst">'
        known = [Check(column, "isNotMissing").predicate() for column in self.inputs]
        yield f'<Segment id="complete">{compound("and", known)}'
        yield from self.tree_model(is_whole=False)
        yield '</Segment>\n<Segment id="spread"><True/>'
        yield from self.spread_classes() if self.classes else self.spread_estimate()
        yield "</Segment>\n</Segmentation>\n</MiningModel>"

    def tree_model(self, is_whole: bool) -> Iterator[str]:
        """`is_whole` says that this is the only model, so it must handle missing values."""
        strategy = ' missingValueStrategy="defaultChild"' * is_whole
        yield f'<TreeModel {self.task}{strategy} noTrueChildStrategy="returnLastPrediction">'
        yield from self.mining_schema()
        yield from self.outputs()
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
                # Not the training count: some consumers derive probabilities from this.
                count = f'recordCount="{share * weight}"'
                yield f'<ScoreDistribution value={value} {count} probability="{share}"/>'
            waiting.append((-1, ""))
            if children:
                predicates = [check.predicate() for check in self.checks(node)]
                waiting += reversed(list(zip(children, predicates, strict=True)))
        yield "</TreeModel>"

    def spread_estimate(self) -> Iterator[str]:
        yield f'<RegressionModel {self.task} normalizationMethod="none">'
        yield from self.mining_schema()
        yield from self.outputs()
        yield "<LocalTransformations>"
        (estimate,) = yield from self.blended_answers()
        yield "</LocalTransformations>"
        yield '<RegressionTable intercept="0">'
        yield f'<NumericPredictor name="{estimate}" coefficient="1"/>'
        yield "</RegressionTable>\n</RegressionModel>"

    def spread_classes(self) -> Iterator[str]:
        """A tree of one level, whose branches are the classes.

        A RegressionModel would always predict the most probable class, whatever the costs.
        """
        choice, n_classes = class_choice(self.model), len(self.classes)
        yield f"<TreeModel {self.task}>"
        yield from self.mining_schema()
        yield from self.outputs([self.blend_name(k) for k in range(n_classes)])
        yield "<LocalTransformations>"
        probabilities = yield from self.blended_answers()
        scores = [probabilities[k] for k in choice.candidates]
        if choice.weights is not None:
            scores = [unused_name(f"score {k}", self.taken) for k in choice.candidates]
            for name, weights in zip(scores, choice.weights.T.tolist(), strict=True):
                yield derived_field(name, weighted_sum(probabilities, weights))
        least = unused_name("least winning score", self.taken)
        most = apply("max", *map(field_ref, scores), constant(0))
        yield derived_field(least, apply("*", most, constant(1 - CLASS_TIE)))
        # A class, and the field and the value from which it is predicted. The first to hold wins.
        tests = []
        if choice.positive is not None:
            tests.append((choice.positive, probabilities[choice.positive], choice.cutoff))
        for k, score in zip(choice.candidates, scores, strict=True):
            lead = unused_name(f"lead {k}", self.taken)
            yield derived_field(lead, apply("-", field_ref(score), field_ref(least)))
            tests.append((k, lead, 0.0))
        yield "</LocalTransformations>"
        yield "<Node><True/>"
        for k, name, value in tests:
            predicate = Check(Column(name), "greaterOrEqual", (value,)).predicate()
            yield f"<Node score={self.classes[k]}>{predicate}</Node>"
        yield "</Node>\n</TreeModel>"

    def blend_name(self, output: int) -> str:
        return unused_name(f"blend {output}", self.taken)

    def blended_answers(self) -> Generator[str, None, list[str]]:
        """Derived fields for the row's estimate or probabilities. Returns their names."""
        ends: dict[str, int] = {}
        for name, answering, expression in self.shares():
            yield derived_field(name, expression)
            if answering is not None:
                ends[name] = answering
        answers = self.model.answers[list(ends.values())].T.tolist()
        for output, by_end in enumerate(answers):
            yield derived_field(self.blend_name(output), weighted_sum(ends, by_end))
        return [self.blend_name(output) for output in range(len(answers))]

    def shares(self) -> Iterator[tuple[str, int | None, str]]:
        """For each branch, a field for the share of the row that takes it.

        Each is a name, the node that answers there (None at a split), and an expression.
        """
        nodes, of_parent = self.nodes, branch_shares(self.nodes).tolist()
        names = [unused_name(f"share at {node}", self.taken) for node in range(len(nodes))]
        yield names[0], None, constant(1)
        for node in nodes.n_children.nonzero()[0].tolist():
            checks, arriving = self.checks(node), field_ref(names[node])
            for child, check in zip(nodes.children(node), checks, strict=True):
                share = apply("*", arriving, check.indicator(of_parent[child]))
                yield names[child], None if nodes.n_children[child] else child, share
            column = checks[0].column
            if nodes.test[node] == Test.MULTIWAY and len(checks) < len(column.categories):
                listed = tuple(label for check in checks for label in check.values)
                empty = Check(column, "isNotIn", listed)
                name = unused_name(f"share left at {node}", self.taken)
                yield name, node, apply("*", arriving, empty.indicator(0))


def derived_field(name: str, expression: str) -> str:
    start = f'<DerivedField name="{name}" optype="continuous" dataType="double">'
    return f"{start}{expression}</DerivedField>"


def weighted_sum(names: Iterable[str], weights: Iterable[float]) -> str:
    pairs = zip(names, weights, strict=True)
    terms = [apply("*", constant(weight), field_ref(name)) for name, weight in pairs if weight]
    return apply("sum", *terms, constant(0))


def output_type(target: Column) -> str:
    types = {type(label) for label in target.categories}
    if types == {bool}:
        return "boolean"
    return "string" if is_text(target) else "integer" if types == {int} else "double"


def data_field(name: str, labels: Iterable[Label], optype: str, data_type: str) -> str:
    values = "".join(f"<Value value={quoted(label)}/>" for label in labels)
    attributes = f'name={quoted(name)} optype="{optype}" dataType="{data_type}"'
    return f"<DataField {attributes}>{values}</DataField>"
