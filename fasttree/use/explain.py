"""One row's way through a tree, in plain words."""

import math

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.fitted import Model
from fasttree.model.nodes import FRACTIONAL, Test
from fasttree.model.routing import arrivals, nodes_on_paths
from fasttree.model.schema import CODED_KINDS
from fasttree.use.conditions import FEW_CATEGORIES, Branch, Conditions
from fasttree.use.outcomes import answer_for, answer_texts, outcome_texts, prediction_text
from fasttree.use.wording import label_text, number_text, share_text, value_text

# A row that is shared among branches may end in every leaf, so only its largest parts are told.
MAX_ENDS = 20


def explain(model: Model, cells: Cells, row: int = 0) -> str:
    """A line for each test on the row's path, with the answer so far, and then the prediction."""
    if not 0 <= row < len(cells):
        raise InputError(f"There is no row {row}: the table has {len(cells):,} rows.")
    rows = np.array([row], np.uint32)
    _, ends, shares = arrivals(model.nodes, cells, rows)
    told = np.argsort(-shares, kind="stable")[:MAX_ENDS]
    conditions = Conditions(model, whole_cuts=True)
    parts = dict(zip(ends.tolist(), shares.tolist(), strict=True))
    answer = answer_for(model, parts)
    followed = followed_class(model, answer)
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
            label = answer_texts(model, [node])[0]
            lines.append(f"{fact}, like no training row that came here; those answer {label}.")
        elif math.isnan(value) and conditions.missing_branch[node] == FRACTIONAL:
            lines.append(f"{fact}, so the row is shared among the branches:")
            for child in reversed(children):
                share = share_text(model.nodes.weight[child] / model.nodes.weight[node])
                test = f"{conditions.name(node)} {branches[child].text(FEW_CATEGORIES)}"
                change = change_text(model, child, followed)
                waiting.append((child, f"{indent}- {share} as if {test}. {change}", indent + "  "))
        else:
            reason = reason_text(conditions, node, branches[children[0]], value)
            lines.append(f"{fact}{reason}. {change_text(model, children[0], followed)}")
            waiting.append((children[0], "", indent))
    if len(ends) > MAX_ENDS:
        rest = share_text(float(np.delete(shares, told).sum()))
        lines.append(f"Not shown: {rest} of the row, in {len(ends) - MAX_ENDS:,} smaller parts.")
    return "\n".join([*lines, *decision_notes(model, answer), prediction_text(model, parts)])


def followed_class(model: Model, answer: NDArray[np.float64]) -> int | None:
    """The class whose probability each step gives: the positive one, or else the predicted."""
    if model.schema.is_regression:
        return None
    positive = model.decision.positive
    return int(model.decision.classes(answer[None])[0]) if positive is None else positive


def change_text(model: Model, node: int, followed: int | None) -> str:
    """How the answer moves on the step from the node's parent to the node."""
    answers = model.answers[[model.nodes.parent[node], node]]
    if followed is None:
        return f"The estimate {movement(*map(number_text, answers[:, 0]))}."
    name = label_text(model.schema.classes[followed])
    text = f"P({name}) {movement(*map(share_text, answers[:, followed]))}"
    if not model.class_factors:
        return f"{text}."
    plain = model.without_class_weights(answers)[:, followed]
    return f"Weighted, {text}; unweighted, it {movement(*map(share_text, plain))}."


def movement(before: str, after: str) -> str:
    return f"stays at {after}" if before == after else f"goes from {before} to {after}"


def decision_notes(model: Model, answer: NDArray[np.float64]) -> list[str]:
    """A line on why the predicted class is not the most probable one, if it is not."""
    decision = model.decision
    if model.schema.is_regression or (decision.cutoff is None and decision.error_costs is None):
        return []
    winner = decision.classes(answer[None])[0]
    if math.isclose(answer[winner], answer.max()):
        return []
    likeliest, chosen = (label_text(model.schema.classes[k]) for k in (answer.argmax(), winner))
    if decision.cutoff is None or decision.positive is None:
        reason = f"predicting {chosen} has the least expected cost"
    else:
        positive = label_text(model.schema.classes[decision.positive])
        reason = f"the cutoff for {positive} is {100 * decision.cutoff:.4g}%"
    return [f"The most probable class is {likeliest}, but {reason}."]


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
    if conditions.test[node] == Test.THRESHOLD and branch.operator != "is":
        sides = conditions.comparisons(node, also=value)
        operator, values = sides[branch.node - conditions.first_child[node]]
        branch = branch._replace(operator=operator, values=values)
    test = branch._replace(or_missing=False, or_others=False).text(FEW_CATEGORIES)
    if branch.or_others and not math.isnan(value) and int(value) not in branch.codes:
        return f", which no training row here had, so it goes with {conditions.name(node)} {test}"
    if math.isnan(value):
        company = "training rows that lacked it" if branch.or_missing else "most training rows"
        return f", so the row goes where {company} went: {conditions.name(node)} {test}"
    is_only_value = branch.operator in ("=", "in") and len(branch.values) == 1
    return "" if is_only_value else f", which is {test}"
