"""One row's way through a tree, in plain words."""

import math

import numpy as np

from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.fitted import Model
from fasttree.model.nodes import SPREAD, Test
from fasttree.model.routing import arrivals, nodes_on_paths
from fasttree.model.schema import CODED_KINDS
from fasttree.use.conditions import FEW_CATEGORIES, Branch, Conditions
from fasttree.use.outcomes import answer_texts, outcome_texts, probability_text
from fasttree.use.wording import label_text, number_text, share_text, value_text

# A spread row may end in every leaf. The paths to this many, the largest parts, are told.
MAX_ENDS = 20


def explain(model: Model, cells: Cells, row: int = 0) -> str:
    """A line for each test on the row's path, and then the prediction."""
    if not 0 <= row < len(cells):
        raise InputError(f"There is no row {row}: the table has {len(cells):,} rows.")
    rows = np.array([row], np.uint32)
    _, ends, shares = arrivals(model.nodes, cells, rows)
    told = np.argsort(-shares, kind="stable")[:MAX_ENDS]
    conditions = Conditions(model)
    on_paths = nodes_on_paths(model.nodes, ends[told])

    lines: list[str] = []
    waiting = [(0, "", "")]  # a node, the line that announces it, and its indent
    while waiting:
        node, heading, indent = waiting.pop()
        if heading:
            lines.append(heading)
        if conditions.test[node] == Test.LEAF:
            lines.append(f"{indent}This leaf answers {outcome_texts(model, [node])[0]}.")
            continue
        value = float(cells.column(conditions.feature[node], rows)[0])
        branches = {branch.node: branch for branch in conditions.branches(node)}
        children = [child for child in model.nodes.children(node) if child in on_paths]
        fact = indent + fact_text(conditions, node, value)
        if not children:
            answer = answer_texts(model, [node])[0]
            lines.append(f"{fact}, like no training row that came here; those answer {answer}.")
        elif math.isnan(value) and conditions.missing_branch[node] == SPREAD:
            lines.append(f"{fact}, so the row is shared among the branches:")
            for child in reversed(children):
                share = share_text(model.nodes.weight[child] / model.nodes.weight[node])
                test = f"{conditions.name(node)} {branches[child].text(FEW_CATEGORIES)}"
                waiting.append((child, f"{indent}- {share} as if {test}:", indent + "  "))
        else:
            lines.append(fact + reason_text(conditions, node, branches[children[0]], value) + ".")
            waiting.append((children[0], "", indent))
    if len(ends) > MAX_ENDS:
        rest = share_text(float(np.delete(shares, told).sum()))
        lines.append(f"Not shown: {rest} of the row, in {len(ends) - MAX_ENDS:,} smaller parts.")
    return "\n".join([*lines, prediction_text(model, shares @ model.answers[ends])])


def fact_text(conditions: Conditions, node: int, value: float) -> str:
    column = conditions.columns[conditions.feature[node]]
    if not math.isnan(value):
        return f"{conditions.name(node)} is {value_text(column, value)}"
    has_labels = column.kind in CODED_KINDS
    return f"{conditions.name(node)} is missing{' or a new category' * has_labels}"


def reason_text(conditions: Conditions, node: int, branch: Branch, value: float) -> str:
    """What follows the row's value, to say why it takes the branch."""
    if branch.operator == "is" and (math.isnan(value) or not branch.or_others):
        return "" if math.isnan(value) else ", so it is not missing"
    if branch.operator in ("<=", ">"):
        branch = branch._replace(values=(conditions.threshold(node, also=value),))
    test = branch._replace(or_missing=False, or_others=False).text(FEW_CATEGORIES)
    if branch.or_others and not math.isnan(value) and int(value) not in branch.codes:
        return f", which no training row here had, so it goes with {conditions.name(node)} {test}"
    if math.isnan(value):
        company = "training rows that lacked it" if branch.or_missing else "most training rows"
        return f", so the row goes where {company} went: {conditions.name(node)} {test}"
    return "" if branch.operator == "=" else f", which is {test}"


def prediction_text(model: Model, answer: np.ndarray) -> str:
    target = label_text(model.schema.target.name)
    if model.schema.is_regression:
        return f"Prediction: {target} = {number_text(answer[0])}."
    winner = model.decision.classes(answer[None])[0]
    label = label_text(model.schema.classes[winner])
    plain = model.without_class_weights(answer)[winner] if model.class_factors else None
    probability = probability_text(answer[winner], plain)
    return f"Prediction: {target} = {label}, with probability {probability}."
