"""From an encoded table to a model, wherever its rows are held."""

from collections.abc import Callable

from fasttree.encode.dataset import Target
from fasttree.encode.encoder import Encoder, data_and_target
from fasttree.encode.table import Table
from fasttree.errors import InputError
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.model.fitted import Model
from fasttree.parameters import Parameters
from fasttree.progress import Progress, for_stage
from fasttree.prune.fit import (
    IN_MEMORY,
    RowSteps,
    category_penalty,
    cross_validates,
    grow_and_prune,
)
from fasttree.prune.methods import Rows
from fasttree.read.options import is_source
from fasttree.recipe import growth_rules, row_count, weighted_for, with_class_weights
from fasttree.threads import thread_count
from fasttree.training.request import Request

NewGrower = Callable[[Table, Rules, int, Progress | None], Grower]


def fit_model(
    table: Table,
    target: Target,
    candidates: list[str],
    held_out: Rows | None,
    request: Request,
    settled: Parameters,
    new_grower: NewGrower = Grower,
    steps: RowSteps = IN_MEMORY,
) -> Model:
    sample = weighted_for(settled.algorithm, target.sample)
    penalty = settled.category_penalty
    if penalty is None:
        automatic = request.parameters.pruning == "auto"
        penalty = category_penalty(settled, len(sample)) if automatic else 0.0
    rules = growth_rules(settled, table.schema, sample, candidates, float(penalty))
    n_threads = thread_count(settled.n_jobs) if steps is IN_MEMORY else 1
    advance = for_stage(request.progress, "Growing")
    in_folds = cross_validates(settled)
    grower = new_grower(table, rules, n_threads, None if in_folds else advance)
    nodes, record = grow_and_prune(
        grower, sample, settled, held_out, n_threads, advance if in_folds else None, steps
    )
    return Model(
        table.schema,
        nodes,
        settled.algorithm,
        rules.criterion,
        record,
        rules.categorical_split,
        rules.missing,
        row_count(settled.min_samples_leaf, len(sample)),
        target.factors,
    )


def held_out_rows(table: Table, target: Target, request: Request) -> Rows | None:
    """From `validation_data`: a pair (X, y), or a table or file that has the target's column."""
    if (given := request.parameters.validation_data) is None:
        return None
    data, values = data_and_target(given, None)
    try:
        options = request.read_keywords if is_source(data) else {}
        rows = Encoder(table.schema).labelled(data, values, **options)
    except InputError as error:
        raise InputError(f"In validation_data: {error}") from None
    return with_class_weights(rows, target.factors)
