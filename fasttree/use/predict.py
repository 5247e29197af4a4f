"""A model's answers for encoded rows."""

from collections.abc import Callable
from functools import cached_property
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.encoder import Encoder
from fasttree.model._cells import Cells
from fasttree.model._fractional import blend_values
from fasttree.model._router import Router
from fasttree.model._walk import find_stops
from fasttree.model.fitted import Model
from fasttree.model.nodes import FRACTIONAL, read_only
from fasttree.model.schema import Label
from fasttree.threads import thread_count, thread_map

PIECE = 65_536  # rows in one task; their nodes stay in cache until they are looked up
THREADED_ROWS = 32_768
BLENDED_AT_ONCE = 1 << 22  # answers in one task, which bounds its memory when classes are many


def label_array(labels: tuple[Label, ...]) -> NDArray[Any]:
    """Typed if the labels are all booleans or all numbers."""
    types = set(map(type, labels))
    typed = types == {bool} or types <= {int, float}
    return read_only(np.array(labels, None if typed else object))


class Predictor:
    """Thread-safe. `encoder` encodes just the columns that the tree tests."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.router = Router(model.nodes)
        self.encoder = Encoder(model.schema, self.router.features.tolist(), model.nodes)

    @cached_property
    def classes(self) -> NDArray[Any]:
        return label_array(self.model.schema.classes)

    @cached_property
    def _node_predictions(self) -> NDArray[Any]:
        model = self.model
        return model.answers[:, 0] if model.schema.is_regression else self.classes[model.labels]

    def predict(self, cells: Cells, n_jobs: int | None = None) -> NDArray[Any]:
        """Each row's class, or its estimate."""
        return self._look_up(cells, self._node_predictions, self._prediction, n_jobs)

    def labels(
        self, cells: Cells, names: NDArray[Any] | None = None, n_jobs: int | None = None
    ) -> NDArray[Any]:
        """Each row's class as an index, or as the entry of `names` at that index."""
        schema = self.model.schema
        found = np.arange(len(schema.classes)) if names is None else names
        if len(cells) < len(self.model.nodes) and names is not None:
            return found.take(self.labels(cells, None, n_jobs))
        by_node = self.model.labels if names is None else found.take(self.model.labels)
        return self._look_up(
            cells, by_node, lambda a: found[self.model.decision.classes(a)], n_jobs
        )

    def answers(self, cells: Cells, n_jobs: int | None = None) -> NDArray[np.float64]:
        """Each row's class probabilities, or its estimate as one column."""
        return self._look_up(cells, self.model.answers, lambda answers: answers, n_jobs)

    def stops(self, cells: Cells, n_jobs: int | None = None) -> NDArray[np.intp]:
        """The last node that each row reaches whole."""
        return self._look_up(cells, self._node_numbers, None, n_jobs)

    @cached_property
    def _node_numbers(self) -> NDArray[np.intp]:
        return np.arange(len(self.model.nodes))

    @cached_property
    def _is_fractional(self) -> NDArray[np.bool_]:
        return self.model.nodes.missing_branch == FRACTIONAL

    def _prediction(self, answers: NDArray[np.float64]) -> NDArray[Any]:
        if self.model.schema.is_regression:
            return answers[:, 0]
        return self.classes[self.model.decision.classes(answers)]

    def _look_up(
        self,
        cells: Cells,
        by_node: NDArray[Any],
        from_blend: Callable[[NDArray[np.float64]], NDArray[Any]] | None,
        n_jobs: int | None,
    ) -> NDArray[Any]:
        """`by_node` at each row's node; for a fractional row, `from_blend` of its answers."""
        router, n_rows = self.router, cells.n_rows
        if n_rows <= THREADED_ROWS and not router.is_fractional:
            return by_node.take(find_stops(router, cells, 0, n_rows), 0)
        result = np.empty((n_rows, *by_node.shape[1:]), by_node.dtype)
        n_threads = thread_count(n_jobs) if n_rows > THREADED_ROWS else 1
        size = PIECE if n_threads == 1 else min(PIECE, max(n_rows // (4 * n_threads) + 1, 8192))
        if router.is_fractional:
            size = min(size, BLENDED_AT_ONCE // self.model.answers.shape[1] + 1)
        cancelled = Event()

        def fill(start: int) -> None:
            piece = result[start : start + size]
            stops = find_stops(router, cells, start, len(piece))
            by_node.take(stops, 0, piece, "clip")  # The default mode would buffer the output.
            if router.is_fractional and from_blend is not None:
                fractional = self._is_fractional.take(stops).nonzero()[0]
                if len(fractional):
                    rows, answers = (fractional + start).astype(np.uint32), self.model.answers
                    blend = blend_values(router, cells, rows, stops[fractional], answers, cancelled)
                    piece[fractional] = from_blend(blend)

        thread_map(fill, range(0, n_rows, size), n_threads, cancelled.set)
        return result
