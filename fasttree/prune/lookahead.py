"""`search="lookahead"`: turns the greedy tree into a better one within the same limits."""

from dataclasses import replace
from math import inf

import numpy as np

from fasttree.grow.building.task import root_context
from fasttree.grow.grower import Grower
from fasttree.grow.lookahead.branch import Branch
from fasttree.grow.lookahead.search import Search
from fasttree.grow.rules import Rules
from fasttree.grow.steps import Steps, on_multiples
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.parameters import Parameters
from fasttree.progress import Progress
from fasttree.prune.default import Trial
from fasttree.prune.outliers import NO_LIMITS, Limits
from fasttree.prune.rebuild import Rebuilder
from fasttree.prune.record import count_stored_leaves
from fasttree.prune.risk import training_costs
from fasttree.prune.rows import LocalRows, Rows
from fasttree.prune.sequence import SAME_LEVEL, cost_complexity
from fasttree.prune.smoothing import smoothed
from fasttree.threads import thread_mapper

TIE = 1e-12  # Objectives within this share of the root's cost are equal, and fewer leaves win.
LEAST_ROWS_TO_COUNT_ERRORS = 500  # Among fewer, the errors of two trees differ mostly by chance.


def with_lookahead(
    model: Model,
    rows: Rows,
    parameters: Parameters,
    progress: Progress | None = None,
    steps: Steps = (),
    limits: Limits = NO_LIMITS,
) -> Model:
    """`model` is the pruned greedy tree that the grower of `rows` gave.

    If the targets were capped at `limits`, its counts are those of the capped targets, and the
    result has the true ones. The result keeps the model's smoothing.
    """
    greedy = replace(model, nodes=smoothed(model.nodes, 0))
    as_grown = replace(greedy, nodes=_in_steps(steps, greedy.nodes))
    better = replace(
        greedy, nodes=on_multiples(steps, _rebuilt(as_grown, rows, parameters, progress))
    )
    if parameters.ccp_alpha and parameters.ccp_risk == "error":
        better = _by_errors(greedy, better, float(parameters.ccp_alpha))
    result = Trial.of(better, rows, limits, parameters.smoothing).pruned(-inf, model.smoothing)
    return replace(
        result,
        pruning={**model.pruning, "search": "lookahead"},
        residual_quantiles=_widened_residuals(greedy, better),
    )


def _rebuilt(greedy: Model, rows: Rows, parameters: Parameters, progress: Progress | None) -> Nodes:
    assert isinstance(rows, LocalRows)
    assert rows.grower is not None
    table, sample, n_threads = rows.grower.table, rows.part.sample, rows.n_threads
    if not table.schema.features:
        return greedy.nodes
    features, rules = rows.grower.features, rows.grower.rules_for(sample, None)
    alpha, most_leaves = 0.0, rules.max_leaf_nodes
    if parameters.ccp_alpha is not None and parameters.ccp_risk == "impurity":
        alpha = float(parameters.ccp_alpha)
    elif parameters.pruning != "none" or (rules.max_depth is None and most_leaves is None):
        most_leaves = count_stored_leaves(greedy.nodes)
    rules = replace(rules, max_leaf_nodes=None, min_impurity_split=alpha)
    rounding = TIE * greedy.costs[0]
    leaf_price = max(alpha * sample.weight, 2 * rounding)

    def search(criterion: str, progress: Progress | None) -> Nodes:
        own = replace(rules, criterion=criterion)
        # The grower of the rows would report each subtree as a whole tree.
        grower = Grower(table, own, n_threads, features=features)
        with thread_mapper(n_threads) as mapper:
            rebuilder = Rebuilder(
                Search(grower, float(parameters.effort), n_threads, mapper),
                lambda nodes: replace(greedy, nodes=nodes, criterion=criterion).costs,
                leaf_price,
                rounding,
                sample.weight,
                progress or (lambda share: None),
            )
            root = Branch(table, sample, own, root_context(rules.seed))
            return rebuilder.rebuild(root, greedy.nodes, most_leaves)

    def objective(nodes: Nodes) -> float:
        costs = replace(greedy, nodes=nodes).costs
        return float((costs + leaf_price)[nodes.n_children == 0].sum())

    if not _counts_errors(greedy, rules):
        return search(rules.criterion, progress)
    nodes = search("gini_and_errors", progress)
    is_no_worse = objective(nodes) <= objective(greedy.nodes) + rounding
    return nodes if is_no_worse else search(rules.criterion, None)


def _counts_errors(greedy: Model, rules: Rules) -> bool:
    """Whether the search should lower the errors too. A few leaves cannot name many classes, and
    Gini impurity would spend some of them on splits that change no answer.
    """
    return (
        rules.criterion == "gini"
        and len(greedy.schema.classes) > 2
        and greedy.nodes.n_rows[0] >= LEAST_ROWS_TO_COUNT_ERRORS
        and greedy.error_costs is None
        and rules.min_impurity_decrease == 0  # This limit is on the gain in Gini impurity alone.
    )


def _in_steps(steps: Steps, nodes: Nodes) -> Nodes:
    """Undoes `on_multiples`, so that the thresholds fit the table that the grower has."""
    if not steps:
        return nodes
    step = np.array([*steps, 0])[nodes.feature]
    counts = np.round(nodes.threshold / np.where(step > 0, step, 1))
    threshold, below = (np.where(step > 0, counts, old) for old in (nodes.threshold, nodes.below))
    return replace(nodes, threshold=threshold, below=below)


def _by_errors(greedy: Model, better: Model, alpha: float) -> Model:
    """The search lowers the impurity, but this alpha is a price in errors."""
    nodes = cost_complexity(better, "error").tree(alpha * (1 + SAME_LEVEL))

    def objective(model: Model) -> float:
        errors = training_costs(model) / model.nodes.weight[0]
        return float((errors + alpha)[model.nodes.n_children == 0].sum())

    return min(replace(better, nodes=nodes), greedy, key=objective)


def _widened_residuals(greedy: Model, better: Model) -> tuple[float, ...]:
    """The held-out residuals are those of greedy trees, in units of a leaf's training spread. A
    closer fit of the training rows proves nothing about new ones, so intervals keep their width.
    """
    if not greedy.residual_quantiles:
        return ()
    before, after = (
        (model.spreads * model.nodes.weight)[model.nodes.n_children == 0].sum()
        for model in (greedy, better)
    )
    factor = max(before / after, 1.0) if after > 0 else 1.0
    return tuple((np.array(greedy.residual_quantiles) * factor).tolist())
