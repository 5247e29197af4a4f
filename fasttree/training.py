"""The one way from data to a fitted tree. `train`, the estimators and the command line take it."""

import logging
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from fasttree.cluster.place import Place, refuse_inexact
from fasttree.encode.dataset import (
    Roles,
    Target,
    check_shape,
    find_columns,
    prepare_table,
    prepare_target,
)
from fasttree.encode.encoder import Encoder, data_and_target, refuse_options
from fasttree.encode.frames import Frame, as_frame, is_partitioned
from fasttree.encode.infer import COUNTS_ROWS
from fasttree.encode.table import Sample, Table
from fasttree.encode.targets import (
    TASKS,
    given_values,
    is_column_key,
    read_weights,
    target_position,
)
from fasttree.encode.values import same_values
from fasttree.errors import InputError
from fasttree.grow.grower import Grower
from fasttree.model.fitted import Model
from fasttree.model.schema import PLAIN_SPELLING
from fasttree.model.spelling import Spelling
from fasttree.parameters import DEFAULTS, Parameters
from fasttree.prune.fit import (
    IN_MEMORY,
    RowSteps,
    category_penalty,
    cross_validates,
    grow_and_prune,
)
from fasttree.read.names import lookalikes
from fasttree.read.options import ReadOptions, is_source
from fasttree.recipe import growth_rules, row_count, weighted_for, with_class_weights
from fasttree.threads import thread_count
from fasttree.tree import Tree
from fasttree.use.evaluate import Scores, evaluate
from fasttree.use.predict import Predictor

Progress = Callable[[str, float], None]  # the stage, and the share of it that is done

logger = logging.getLogger("fasttree")


class Columns(NamedTuple):
    """The arguments of `train` that say which column is what."""

    target: Any
    sample_weight: Any = None
    features: Any = None
    ignore: Any = ()

    @property
    def by_key(self) -> list[Any]:
        return [key for key in (self.target, self.sample_weight) if is_column_key(key)]


@dataclass(slots=True)
class Fit:
    """A fitted model, and what a summary says of its training."""

    model: Model
    table: Table
    target: Target  # `.sample` holds the rows used, and `.n_missing` counts those with no target
    left_out: dict[str, str]  # the reason, by column name
    reading: Any = None  # the reader's `Reading`, if the data was a file
    scores: Scores | None = None  # of a file's training rows, taken while a cluster held them

    def training_scores(self) -> Scores:
        return self.scores or evaluate(Predictor(self.model), self.table, self.target.sample)

    def report(self) -> None:
        """Warns of what a user may not expect, and logs the rest."""
        for name, reason in self.left_out.items():
            message = (
                f"Column {name!r} is left out: {reason}. Name it in features or "
                "categorical_features to keep it."
            )
            if reason == COUNTS_ROWS:
                logger.info("%s", message)
            else:
                warnings.warn(message, stacklevel=3)
        schema = self.model.schema
        for column in () if self.reading is None else (*schema.features, schema.target):
            if pair := lookalikes(column.categories):
                message = (
                    f"Column {column.name!r} has both {pair[0]!r} and {pair[1]!r}, kept apart."
                )
                warnings.warn(message, stacklevel=3)
        if self.target.n_missing:
            logger.info("%d rows have no target and are left out.", self.target.n_missing)


def train(
    data: Any,
    target: Any,
    *,
    algorithm: str = "cart",
    task: str = "auto",
    features: Any = None,
    ignore: Any = (),
    sample_weight: Any = None,
    **parameters: Any,
) -> Tree:
    """Grow a decision tree and prune it.

    Parameters
    ----------
    data : path, table or 2-D array
        A CSV, Parquet or Excel file, a pandas, polars or Arrow table, a dict of columns, a list
        of rows, a dense or sparse array, or a Dask data frame.
    target : str or array
        The column to predict, or its values. Rows that lack one are left out.
    algorithm : {"cart", "c45", "id3"}
    task : {"auto", "classification", "regression"}
        "auto" follows the algorithm or the criterion, or else the target's values.
    features : list of str or int, optional
        The columns to learn from, in the order that settles ties. By default all but the target,
        the weights and identifiers.
    ignore : list of str or int
        Columns not to learn from.
    sample_weight : str or array, optional
        The column of row weights, or the weights.
    **parameters
        Those of `CARTClassifier` and, for a file, the options of `read_table`. To train on
        a file in parts, give a Dask `scheduler` address, or `workers` and their `memory_limit`.

    Returns
    -------
    Tree

    Raises
    ------
    InputError
        If the data or a parameter cannot be used. It is a ValueError.
    """
    fit = fit_data(
        data,
        target,
        algorithm=algorithm,
        task=task,
        features=features,
        ignore=ignore,
        sample_weight=sample_weight,
        **parameters,
    )
    fit.report()
    return Tree(fit.model)


def fit_data(
    data: Any,
    target: Any,
    *,
    task: str = "auto",
    features: Any = None,
    ignore: Any = (),
    sample_weight: Any = None,
    progress: Progress | None = None,
    **keywords: Any,
) -> Fit:
    """`train`, with the facts for a summary instead of warnings."""
    place = Place.take(keywords) if keywords else None
    rest = dict(keywords)
    options = ReadOptions.take(rest) if keywords.keys() - DEFAULTS.keys() else None
    read_keywords = {name: value for name, value in keywords.items() if name not in rest}
    parameters = Parameters.named(rest)
    if not (isinstance(task, str) and task in TASKS):
        raise InputError(f"task must be one of {', '.join(TASKS)}; got {task!r}.")
    known_task = (parameters.implied_task or "auto") if task == "auto" else task
    if known_task != "auto":
        parameters.settled(known_task == "regression")  # Refuse before a long read, not after.

    columns = Columns(target, sample_weight, features, ignore)
    if place is not None or is_partitioned(data):
        if not is_source(data):
            refuse_options(read_keywords)
        if is_partitioned(data) and is_partitioned(target) and features is None:
            from fasttree.cluster.frames import is_own_column

            if is_own_column(target, data):
                columns = columns._replace(target=target.name)
        fractions = task == "classification"
        return fit_in_parts(
            data, columns, known_task, parameters, place, progress, fractions, read_keywords
        )
    reading = None
    if is_source(data):
        frame, reading = _read(data, options, parameters, columns, progress)
    else:
        refuse_options(read_keywords)
        frame = as_frame(data)
    check_shape(frame)

    taken = {frame.index.position(sample_weight)} if isinstance(sample_weight, str) else set()
    if features is None and _is_own_column(target, frame):
        target = target.name
    if is_column_key(target):
        position = target_position(frame, target)
        name, values = frame.names[position], frame.values(position)
        taken.add(position)
    else:
        name, values = target_name(target, frame), given_values(target, frame.n_rows, "The target")
    weights = read_weights(sample_weight, frame)
    prepared = prepare_target(
        name, values, weights, known_task, parameters, allow_fractions=task == "classification"
    )
    roles = column_roles(frame, parameters, taken, features, ignore)
    if reading is None:
        return fit_frame(frame, roles, prepared, parameters, progress)
    roles.first_in_file = 0
    fit = fit_frame(frame, roles, prepared, parameters, progress, reading.spelling, read_keywords)
    return replace(fit, reading=reading)


def fit_frame(
    frame: Frame,
    roles: Roles,
    target: Target,
    parameters: Parameters,
    progress: Progress | None = None,
    spelling: Spelling = PLAIN_SPELLING,
    read_keywords: dict[str, Any] | None = None,
) -> Fit:
    settled = parameters.settled(regression=target.labels is None)
    table, left_out = prepare_table(frame, roles, target, settled.n_jobs, spelling)
    held_out = None
    if settled.validation_data is not None:
        held_out = _held_out(table, target, settled.validation_data, read_keywords or {})
    candidates = [frame.names[j] for j in roles.candidates]
    model = _fit_model(table, target, candidates, held_out, parameters, settled, progress)
    return Fit(model, table, target, left_out)


def fit_in_parts(
    data: Any,
    columns: Columns,
    task: str,
    parameters: Parameters,
    place: Place | None = None,
    progress: Progress | None = None,
    allow_fractions: bool = False,
    read_keywords: dict[str, Any] | None = None,
) -> Fit:
    """`fit_frame` on a cluster, from a Dask data frame or from files."""
    refuse_inexact(parameters)
    if not (is_source(data) or is_partitioned(data)):
        raise InputError("scheduler and workers are for a file or a Dask data frame.")
    with ExitStack() as stack:
        workers = stack.enter_context((place or Place()).connected())
        from fasttree.cluster import files, frames, scoring
        from fasttree.cluster.grower import SpreadGrower
        from fasttree.cluster.parts import Layout
        from fasttree.cluster.table import Judge, prepare

        source: Any
        reading, read_keywords = None, read_keywords or {}
        if is_source(data):
            source = files.FileSource(workers, stack.enter_context(TemporaryDirectory()))
            options = ReadOptions.take(dict(read_keywords))
            frame, reading = _read(data, options, parameters, columns, progress, source.new_reader)
            reading = source.settle(reading)
        else:
            source = frames.FrameSource(data)
            frame = source.outline
        target_at, weights_at = frames.locate(source, frame, columns.target, columns.sample_weight)
        own = target_at < len(frame.names)
        name = frame.names[target_at] if own else target_name(columns.target, frame)
        taken = {at for at in (target_at, weights_at) if isinstance(at, int)}
        roles = column_roles(frame, parameters, taken, columns.features, columns.ignore)
        roles.first_in_file = None if reading is None else 0
        layout = Layout(roles.candidates, target_at, weights_at, roles.categorical, task)
        judge = Judge(
            frame.names, frame.named, name, roles, task, allow_fractions,
            parameters.class_weight, parameters.criterion, source.spelling,
        )  # fmt: skip
        encoding = partial(progress or (lambda stage, share: None), "Encoding")
        table: Any
        table, target, left_out = prepare(workers, source.read(workers, layout), judge, encoding)

        settled = parameters.settled(regression=target.labels is None)
        held_out: Any = None
        if (given := settled.validation_data) is not None:
            if is_partitioned(data_and_target(given, None)[0]):
                held_out = scoring.labelled(workers, table.schema, given, factors=target.factors)
            else:
                held_out = _held_out(table, target, given, read_keywords)
        candidates = [frame.names[j] for j in roles.candidates]
        engine = SpreadGrower, scoring.ON_WORKERS
        model = _fit_model(
            table, target, candidates, held_out, parameters, settled, progress, *engine
        )
        sample: Any = target.sample
        scores = None if reading is None else scoring.evaluate(model, table, sample)
        return Fit(model, table, target, left_out, reading, scores)


def _fit_model(
    table: Table,
    target: Target,
    candidates: list[str],
    held_out: tuple[Table, Sample] | None,
    parameters: Parameters,
    settled: Parameters,
    progress: Progress | None,
    new_grower: Callable[..., Any] = Grower,
    steps: RowSteps = IN_MEMORY,
) -> Model:
    sample = weighted_for(settled.algorithm, target.sample)
    penalty = settled.category_penalty
    if penalty is None:
        penalty = category_penalty(settled) if parameters.pruning == "auto" else 0.0
    rules = growth_rules(settled, table.schema, sample, candidates, float(penalty))
    n_threads = thread_count(settled.n_jobs) if steps is IN_MEMORY else 1
    advance = None if progress is None else partial(progress, "Growing")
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


def target_name(target: Any, frame: Frame) -> str:
    """The name of a Series, or "y"; but never a feature's, which `evaluate` would take for it."""
    name = getattr(target, "name", None)
    name = name if isinstance(name, str) and name else "y"
    while name in frame.names:
        name += "_target"
    return name


def column_roles(
    frame: Frame,
    parameters: Parameters,
    taken: Iterable[int] = (),
    features: Any = None,
    ignore: Any = (),
) -> Roles:
    """`taken` are the columns of the target and the weights."""
    roles, barred = Roles(range(len(frame.names))), set(taken)
    if parameters.categorical_features is not None:
        roles.categorical = frozenset(find_columns(frame.index, parameters.categorical_features))
    if features is not None:
        roles.candidates, roles.chosen = find_columns(frame.index, features), True
        for position in barred.intersection(roles.candidates):
            raise InputError(
                f"{frame.names[position]!r} is the target or the weights, so it cannot also be "
                "in features."
            )
    if not (isinstance(ignore, tuple) and not ignore):
        barred.update(find_columns(frame.index, ignore))
    if barred:
        roles.candidates = [position for position in roles.candidates if position not in barred]
    return roles


def _is_own_column(target: Any, frame: Frame) -> bool:
    """Whether the target is ``data[name]``, which as a feature would give the answer away."""
    name = getattr(target, "name", None)
    if not isinstance(name, str) or name not in frame.names or len(frame.names) == 1:
        return False
    values = given_values(target, frame.n_rows, "The target")
    return same_values(values, frame.values(frame.index.position(name)))


def _read(
    source: Any,
    options: ReadOptions | None,
    parameters: Parameters,
    given: Columns,
    progress: Progress | None,
    new_reader: Any = None,
) -> tuple[Frame, Any]:
    """A frame with all the file's names. Columns that are known to be of no use are not parsed."""
    from fasttree.read.table import read_arrow

    def listed(keys: Any) -> list[Any]:
        return [] if keys is None else [keys] if is_column_key(keys) else list(keys)

    wanted, features, ignore = given.by_key, given.features, given.ignore
    columns = [*listed(features), *wanted]
    by_name = all(isinstance(key, str) for key in columns)
    reading = read_arrow(
        source,
        options or ReadOptions(),
        columns=list(dict.fromkeys(columns)) if features is not None and by_name else None,
        ignore=[key for key in listed(ignore) if isinstance(key, str) and key not in wanted],
        categorical=[k for k in listed(parameters.categorical_features) if isinstance(k, str)],
        n_threads=thread_count(parameters.n_jobs),
        progress=None if progress is None else partial(progress, "Reading"),
        new_reader=new_reader,
    )
    parsed, names = as_frame(reading.table), tuple(reading.names)
    frame = Frame(names, parsed.n_rows, lambda j: parsed.read(parsed.index.position(names[j])))
    return frame, reading


def _held_out(
    table: Table, target: Target, given: Any, read_keywords: dict[str, Any]
) -> tuple[Table, Sample]:
    """From a pair (X, y), or from a table or file that has the target's column."""
    data, values = data_and_target(given, None)
    try:
        options = read_keywords if is_source(data) else {}
        rows = Encoder(table.schema).labelled(data, values, **options)
    except InputError as error:
        raise InputError(f"In validation_data: {error}") from None
    return with_class_weights(rows, target.factors)
