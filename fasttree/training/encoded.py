"""From encoded rows to a model, wherever the rows are held."""

from functools import partial

from fasttree.encode.decision import decision_fields
from fasttree.encode.encoder import Encoder, data_and_target
from fasttree.errors import InputError
from fasttree.model.fitted import Model
from fasttree.model.schema import Schema
from fasttree.parameters import Parameters
from fasttree.progress import for_stage
from fasttree.prune.fit import Plan, grow_and_prune
from fasttree.prune.folds import Division
from fasttree.prune.rows import LocalRows, Part, Rows
from fasttree.read.options import is_source
from fasttree.recipe import growth_rules, min_leaf_rows, with_class_weights
from fasttree.training.arguments import TrainingArguments


def fit_model(
    rows: Rows,
    class_factors: tuple[float, ...],
    candidates: list[str],
    held_out: Rows | None,
    arguments: TrainingArguments,
    settled: Parameters,
) -> Model:
    """`candidates` are the features before any was left out."""
    decision = decision_fields(rows.schema, settled.positive, settled.costs, settled.cutoff)
    rules = growth_rules(settled, rows, candidates, decision["positive"])
    as_model = partial(
        Model,
        rows.schema,
        algorithm=settled.algorithm,
        criterion=rules.criterion,
        categorical_split=rules.categorical_split,
        missing=rules.missing,
        min_samples_leaf=min_leaf_rows(settled, rows),
        class_factors=class_factors,
        **decision,
    )
    roles = arguments.role_columns
    division = Division(settled.seed, "groups" in roles, "time" in roles)
    progress = for_stage(arguments.progress, "Growing")
    return grow_and_prune(rows, held_out, Plan(settled, rules, as_model, division, progress))


def held_out_rows(
    schema: Schema, class_factors: tuple[float, ...], arguments: TrainingArguments
) -> Rows | None:
    """From `validation_data`: a pair (X, y), or a table or file that has the target's column."""
    if (given := arguments.parameters.validation_data) is None:
        return None
    data, values = data_and_target(given, None)
    try:
        options = arguments.read_keywords if is_source(data) else {}
        rows = Encoder(schema).labelled(data, values, **options)
    except InputError as error:
        raise InputError(f"In validation_data: {error}") from None
    return LocalRows(Part(*with_class_weights(rows, class_factors)))
