"""The one way from data to a fitted tree. `train`, the estimators and the command line take it."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from fasttree.cluster.configuration import ClusterConfiguration
from fasttree.encode.encoder import refuse_options
from fasttree.encode.frames import DataKind, kind_of
from fasttree.encode.roles import ROLES, given_roles
from fasttree.encode.targets import TASKS
from fasttree.errors import InputError
from fasttree.parameters import DEFAULTS, Parameters
from fasttree.progress import StagedProgress
from fasttree.read.options import take_reading_keywords
from fasttree.training.arguments import TrainingArguments
from fasttree.training.encoded import Training
from fasttree.training.fit import Fit
from fasttree.training.in_memory import prepare_file, prepare_table
from fasttree.training.on_cluster import prepared_dask_frame, prepared_file_on_cluster
from fasttree.tree import Tree


def train(
    data: Any,
    target: Any,
    *,
    algorithm: str = "cart",
    task: str = "auto",
    features: Any = None,
    ignore: Any = (),
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    exposure: Any = None,
    **parameters: Any,
) -> Tree:
    """Grow a decision tree and prune it.

    Parameters
    ----------
    data : path, table or 2-D array
        A CSV, Parquet or Excel file, a pandas, polars or Arrow table, a dict of columns, a list
        of rows, a dense or sparse array, a `Dataset`, or a Dask data frame.
    target : str or array
        The column to predict, or its values. Rows that lack one are left out.
    algorithm : {"cart", "c45", "id3"}
    task : {"auto", "classification", "regression"}
        "auto" follows the algorithm or the criterion, or else the target's values.
    features : list of str or int, optional
        The columns to learn from, in the order that settles ties. By default all but the target,
        the weights, the groups, the time, the exposure and identifiers.
    ignore : list of str or int
        Columns not to learn from.
    sample_weight : str or array, optional
        The column of row weights, or the weights.
    groups : str or array, optional
        The column that says which rows belong together, such as a customer's number, or its
        values. Rows of one group share a fold.
    time : str or array, optional
        The column that puts the rows in order of time, or its values. Folds then train on earlier
        rows and test on later ones. The column is a feature only if `features` names it.
    exposure : str or array, optional
        For a target that counts events: the column with each row's time at risk, or its values.
        The criterion is then "poisson", and the tree predicts the rate for one unit of exposure.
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
        groups=groups,
        time=time,
        exposure=exposure,
        **parameters,
    )
    fit.report()
    return Tree(fit.model)


def fit_data(data: Any, target: Any, **keywords: Any) -> Fit:
    """As `train`, but it returns the facts for a summary and does not warn of them."""
    with prepared(data, *checked_arguments(data, target, **keywords)) as training:
        return training.fit()


class Place(NamedTuple):
    """Where the rows are, and the cluster that the user asked for, if any."""

    kind: DataKind
    configuration: ClusterConfiguration | None

    @property
    def is_cluster(self) -> bool:
        return self.kind is DataKind.DISTRIBUTED or self.configuration is not None


def checked_arguments(
    data: Any,
    target: Any,
    *,
    task: str = "auto",
    features: Any = None,
    ignore: Any = (),
    progress: StagedProgress | None = None,
    **keywords: Any,
) -> tuple[TrainingArguments, Place]:
    """Sorts and checks the keywords of `train`, without reading any data."""
    role_columns = given_roles(target, **{k: keywords.pop(k) for k in ROLES if k in keywords})
    configuration, read_keywords = None, {}
    if not keywords.keys() <= DEFAULTS.keys():  # Looking for the others would slow a small fit.
        configuration = ClusterConfiguration.take(keywords)
        read_keywords = take_reading_keywords(keywords)
    parameters = Parameters.named(keywords)
    if not (isinstance(task, str) and task in TASKS):
        raise InputError(f"task must be one of {', '.join(TASKS)}; got {task!r}.")
    known_task = (parameters.implied_task or "auto") if task == "auto" else task
    kind = kind_of(data)
    if kind is not DataKind.FILES:
        refuse_options(read_keywords)

    arguments = TrainingArguments(
        role_columns,
        known_task,
        parameters,
        features,
        ignore,
        allow_fractions=task == "classification",
        read_keywords=read_keywords,
        progress=progress,
    )
    if arguments.task != "auto" and kind is not DataKind.IN_MEMORY:
        # Parameters that do not combine are refused before a long read, not after it.
        arguments.parameters.settled(arguments.task == "regression")
    if kind is DataKind.IN_MEMORY and configuration is not None:
        raise InputError("scheduler and workers are for a file or a Dask data frame.")
    return arguments, Place(kind, configuration)


def prepared(
    data: Any, arguments: TrainingArguments, place: Place
) -> AbstractContextManager[Training]:
    """The encoded rows. A cluster holds them until the context ends."""
    kind, configuration = place
    if kind is DataKind.IN_MEMORY:
        return nullcontext(prepare_table(data, arguments))
    if kind is DataKind.DISTRIBUTED:
        return prepared_dask_frame(data, arguments, configuration)
    if configuration is None:
        return nullcontext(prepare_file(data, arguments))
    return prepared_file_on_cluster(data, arguments, configuration)
