"""The facts and predictions of a `Tree`, on which its other methods build."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.encoder import Encoder, refuse_options
from fasttree.encode.frames import DataKind, kind_of
from fasttree.encode.gaps import Gaps
from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes, read_only
from fasttree.use import facts
from fasttree.use.predict import Predictor


class TreeBase:
    model: Model

    def __init__(self, model: Model) -> None:
        vars(self)["model"] = model

    @property
    def nodes(self) -> Nodes:
        """The nodes as read-only arrays, breadth first. See `fasttree.Nodes`."""
        return self.model.nodes

    @cached_property
    def n_leaves(self) -> int:
        """The number of leaves. Empty branches of multiway splits count, as they do in J48."""
        return facts.count_leaves(self.model)

    @cached_property
    def n_nodes(self) -> int:
        """Splits and leaves. Empty branches count, though `nodes` does not store them."""
        return len(self.nodes) + facts.count_empty_branches(self.model)

    @property
    def depth(self) -> int:
        """The most tests on the way to a leaf: 1 for a stump."""
        return int(self.nodes.depth[-1])

    @property
    def feature_names(self) -> list[str]:
        """The columns that the tree could choose from. An array's are x0, x1, ..."""
        return list(self.model.schema.feature_names)

    @property
    def classes(self) -> NDArray[Any] | None:
        """The classes, sorted, as the columns of `predict_proba` are. None for regression."""
        return None if self.model.schema.is_regression else self._predictor.classes

    @cached_property
    def feature_importances(self) -> NDArray[np.float64]:
        """Each feature's share of the impurity that the splits remove."""
        return read_only(facts.feature_importances(self.model))

    @property
    def expected_value(self) -> Any:
        """The answer when nothing is known of a row, to which its `shap_values` add."""
        from fasttree.use.shap import expected_value

        return expected_value(self.model)

    def predict(self, data: Any, *, n_jobs: int | None = None, **options: Any) -> NDArray[Any]:
        """Each row's class or, for regression, its estimate. One row gives an array of one."""
        return self._answer("predict", data, n_jobs, options)

    def predict_proba(
        self, data: Any, *, n_jobs: int | None = None, **options: Any
    ) -> NDArray[np.float64]:
        """Each row's probability of each of `classes`."""
        if self.model.schema.is_regression:
            raise InputError("A regression tree has no classes or probabilities. Use predict.")
        return self._answer("answers", data, n_jobs, options)

    def apply(self, data: Any, *, n_jobs: int | None = None, **options: Any) -> NDArray[np.intp]:
        """The index in `nodes` of each row's leaf.

        A row that takes an empty branch, or that a missing value spreads over several branches,
        gets the node at which that happens.
        """
        return self._answer("stops", data, n_jobs, options)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.model)

    def _answer(self, method: str, data: Any, n_jobs: int | None, options: dict[str, Any]) -> Any:
        """What that method of the `Predictor` gives for the rows, wherever they are."""
        kind, predictor = kind_of(data), self._predictor
        answer, encoder = getattr(predictor, method), predictor.encoder
        if kind is DataKind.FILES:  # Answered batch by batch, so only the answers are held whole.
            gaps, batches = Gaps(), encoder.batches(data, options, n_jobs=n_jobs)
            answers = [answer(encoder.read_cells(batch, n_jobs, gaps), n_jobs) for batch in batches]
            gaps.warn(self.model.schema)
            return np.concatenate(answers)
        if options:
            refuse_options(options)
        if kind is DataKind.IN_MEMORY:
            return answer(encoder.memory_cells(data, n_jobs), n_jobs)
        from fasttree.cluster.frames import lazy_answers

        schema = self.model.schema
        labels = {"predict": schema.target.name, "answers": self.classes, "stops": "node"}[method]
        # Dask's own threads work on the partitions, so each partition gets one.
        return lazy_answers(
            partial(self._answer, method, n_jobs=1, options={}), data, schema, labels
        )

    def _weighted(
        self, encoder: Encoder, data: Any, target: Any, sample_weight: Any, options: dict[str, Any]
    ) -> tuple[Table, Sample]:
        from fasttree.recipe import with_class_weights

        rows = encoder.labelled(data, target, sample_weight, **options)
        return with_class_weights(rows, self.model.class_factors)

    def _one_row(self, row: Any, options: dict[str, Any]) -> Cells:
        cells = self._predictor.encoder.cells(row, **options)
        if len(cells) != 1:
            raise InputError(f"Expected one row, such as a dict, but got {len(cells):,}.")
        return cells
