"""How one tree is to be grown and pruned, with every setting worked out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from fasttree.encode.table import Table
from fasttree.grow.rules import Rules
from fasttree.grow.steps import Steps, in_steps, on_multiples
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.parameters import Parameters
from fasttree.progress import Progress
from fasttree.prune import outliers
from fasttree.prune.folds import FEWEST_ROWS_FOR_FOLDS, Division
from fasttree.prune.outliers import NO_LIMITS, Limits
from fasttree.prune.rows import Rows
from fasttree.prune.smoothing import smoothed


@dataclass(frozen=True)
class Plan:
    """How one tree is to be grown and pruned."""

    parameters: Parameters  # settled
    rules: Rules
    as_model: Callable[[Nodes], Model]  # adds the schema, the recipe and the decision
    division: Division
    progress: Progress | None = None
    steps: Steps = ()  # of thresholds
    positive: int | None = None  # the class of interest, where it is known though no user named it
    search_progress: Progress | None = None  # of the lookahead

    def preparation(self, limits: Limits) -> Callable[[Table], Table] | None:
        """What is to be done to a table before a grower sees it."""
        return partial(_prepared, self.steps, limits) if self.steps or limits != NO_LIMITS else None

    def plain_model(self, grown: Nodes) -> Model:
        model = self.as_model(on_multiples(self.steps, grown) if self.steps else grown)
        return model if self.positive is None else replace(model, positive=self.positive)

    def smoothed_model(self, nodes: Nodes) -> Model:
        """With the smoothing that the user set, if any."""
        smoothing = 0.0 if self.parameters.smoothing == "auto" else float(self.parameters.smoothing)
        if smoothing == 0:
            return self.plain_model(nodes)
        return replace(self.plain_model(smoothed(nodes, smoothing)), smoothing=smoothing)

    def searched(self, model: Model, rows: Rows, limits: Limits = NO_LIMITS) -> Model:
        """The tree of the search that was asked for, given the pruned greedy tree of these rows."""
        if self.parameters.search == "greedy":
            return model
        from fasttree.prune.lookahead import with_lookahead  # Most fits need not load the search.

        return with_lookahead(
            model, rows, self.parameters, self.search_progress, self.steps, limits
        )


def _prepared(steps: Steps, limits: Limits, table: Table) -> Table:
    table = in_steps(steps, table) if steps else table
    return table if limits == NO_LIMITS else outliers.capped(limits, table)


def cross_validates(parameters: Parameters) -> bool:
    sizes = parameters.ccp_alpha, parameters.validation_data, parameters.validation_fraction
    return parameters.pruning == "cost_complexity" and all(size is None for size in sizes)


def has_rows_for_folds(parameters: Parameters, n_rows: int) -> bool:
    return parameters.cv is not None or n_rows >= FEWEST_ROWS_FOR_FOLDS
