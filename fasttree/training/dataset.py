"""`Dataset`: a table that many fits share, so that it is read, encoded and binned once."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from threading import Lock
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.encoder import refuse_options
from fasttree.encode.frames import DataKind, HeldTable, as_frame, kind_of
from fasttree.encode.infer import FeatureOptions
from fasttree.encode.preparation import EncodedFeatures, check_shape, encode_features, find_columns
from fasttree.encode.stored import StoredColumns
from fasttree.encode.values import Values, same_values
from fasttree.errors import InputError
from fasttree.grow.binning.features import BinnedFeatures
from fasttree.parameters import Parameters
from fasttree.read.options import take_reading_keywords
from fasttree.training.arguments import TrainingArguments, read_frame

Value = TypeVar("Value")

# Fits that choose other columns need other bins, which take a byte for each cell.
MOST_ENCODINGS = 4


class RecentResults(Generic[Value]):
    """The results that were last asked for. Threads that want the same one wait for each other."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Value] = {}
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            results = self._results
            result = results[key] = results.pop(key) if key in results else make()
            if len(results) > MOST_ENCODINGS:
                del results[next(iter(results))]
            return result


class Dataset(HeldTable):
    """A table that is read, encoded and binned once, for any number of trees.

    `train`, `cross_validate`, the estimators and the methods of `Tree` take it in place of the
    table, with any target and weights, and give what the table would. It holds its own copy of the
    cells, it pickles, and threads may share it.

    Parameters
    ----------
    data : path, table or 2-D array
        As for `train`, but not a Dask data frame.
    features, ignore, categorical_features : list of str or int, optional
        As for `train`. They apply to every fit.
    n_jobs : int, optional
        How many threads read a file.
    **options
        For a file, the options of `read_table`.
    """

    def __init__(
        self,
        data: Any,
        *,
        features: Any = None,
        ignore: Any = (),
        categorical_features: Any = None,
        n_jobs: int | None = None,
        **options: Any,
    ) -> None:
        read_keywords = take_reading_keywords(options)
        for name in options:
            raise InputError(f"Dataset has no parameter {name!r}. Give train what concerns a tree.")
        parameters = Parameters(categorical_features=categorical_features, n_jobs=n_jobs)
        kind, reading, unread = kind_of(data), None, set()
        if kind is DataKind.DISTRIBUTED:
            raise InputError("A Dataset is held in memory. Give a Dask data frame to train itself.")
        if isinstance(data, Dataset):
            raise InputError("The data is a Dataset already. Use it as it is.")
        if kind is DataKind.FILES:
            arguments = TrainingArguments(
                {"target": None}, "auto", parameters, features, ignore, read_keywords=read_keywords
            )
            frame, reading = read_frame(data, arguments)
            parsed = set(reading.table.column_names)
            unread = {j for j, name in enumerate(frame.names) if name not in parsed}
            reading = reading.without_rows()
        else:
            refuse_options(read_keywords)
            frame = as_frame(data)
        check_shape(frame)
        self._stored, self._reading = StoredColumns.of(frame, unread), reading
        self._features = None if features is None else find_columns(frame.index, features)
        self._ignored = find_columns(frame.index, ignore)
        self._categorical = find_columns(frame.index, categorical_features)
        self._start_afresh()

    def __getstate__(self) -> dict[str, Any]:
        """Without the encodings and the bins, which are made again when they are needed."""
        made_again = "_frame", "_encodings", "_bins"
        return {name: value for name, value in vars(self).items() if name not in made_again}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._frame = self._stored.frame()
        self._encodings = RecentResults[tuple[EncodedFeatures, BinnedFeatures]]()
        self._bins = RecentResults[BinnedFeatures]()

    @property
    def columns(self) -> list[str]:
        """The names of the columns. An array's are x0, x1, ..."""
        return list(self._frame.names)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self._frame.n_rows, len(self._frame.names)

    def __len__(self) -> int:
        return self._frame.n_rows

    def __repr__(self) -> str:
        return "<Dataset: {:,} rows, {:,} columns>".format(*self.shape)

    def _with_choices(self, arguments: TrainingArguments) -> TrainingArguments:
        """Adds the columns that were chosen here. A fit's own `features` take precedence."""
        index, parameters = self._frame.index, arguments.parameters
        if self._features is not None and arguments.features is None:
            arguments = replace(arguments, features=self._features)
        if self._ignored:
            ignored = self._ignored + find_columns(index, arguments.ignore)
            arguments = replace(arguments, ignore=ignored)
        if self._categorical:
            both = self._categorical + find_columns(index, parameters.categorical_features)
            arguments = replace(
                arguments, parameters=replace(parameters, categorical_features=both)
            )
        return arguments

    def _encoded(
        self,
        options: FeatureOptions,
        rows: NDArray[np.uint32] | None,
        n_jobs: int | None,
        target_beside: Values | None,
    ) -> tuple[EncodedFeatures, BinnedFeatures]:
        """What `encode_features` gives for these arguments, and the bins of its cells."""
        frame = self._frame

        def encode() -> tuple[EncodedFeatures, BinnedFeatures]:
            found = encode_features(frame, options, rows, n_jobs, target_beside)
            meaning = tuple(found.positions), found.cells.features, found.spelling
            binned = self._bins.get(meaning, lambda: BinnedFeatures(found.cells))
            return found._replace(cells=binned.cells), binned

        if rows is not None:
            # Rows without a weight make no category, so the columns must be inferred anew. They
            # nearly always come out the same, and then the bins are shared all the same.
            return encode()
        candidates = tuple(options.candidates)
        copies: tuple[bool, ...] = ()
        if target_beside is not None:
            copies = tuple([same_values(frame.values(j), target_beside) for j in candidates])
        choices = options.categorical, options.chosen, options.merge_spellings
        return self._encodings.get((candidates, *choices, any(copies) and copies), encode)
