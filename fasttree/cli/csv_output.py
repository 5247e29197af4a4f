"""The CSV that the commands write. A spreadsheet runs none of its text as a formula."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.read.convert import number_array, string_array
from fasttree.use.intervals import interval_model
from fasttree.use.predict import Predictor

FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].|[\t\r]", re.DOTALL)
SIGNED_NUMBER = re.compile(r"[+-][.,]?\d[\d.,]*([eE][+-]?\d+|%)?")
# Semicolons and tabs are quoted too, as a spreadsheet may start a new cell at them.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A\s|\s\Z|\A\Z')
# In Arrow's dialect: finds at least the cells that `csv_cell` would change.
MAY_NEED_CARE = r'[",;\pC]|^[\pZ=+\-@＝＋－＠]|\pZ$'


def csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return str(value).lower() if value == value else ""  # a number, true or false; NaN is blank
    if FORMULA.match(value) and not SIGNED_NUMBER.fullmatch(value):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if NEEDS_QUOTES.search(value) else value


def csv_line(values: Iterable[object]) -> str:
    return ",".join(map(csv_cell, values)) + "\n"


class PredictionWriter:
    """Turns encoded rows into lines of CSV, with no Python loop over the rows."""

    def __init__(
        self,
        predictor: Predictor,
        kept: Sequence[str],
        probabilities: bool,
        level: float | None,
        leaves: bool,
        n_jobs: int | None,
    ) -> None:
        """`kept` names the columns that are copied in front, and `level` asks for intervals."""
        self.predictor, self.n_jobs = predictor, n_jobs
        self.kept, self.probabilities, self.leaves = kept, probabilities, leaves
        self.schema = schema = predictor.model.schema
        own = [f"proba_{label}" for label in schema.classes if probabilities]
        self.intervals = (
            None if level is None else Predictor(interval_model(predictor.model, level))
        )
        own += ["low", "high"] * (level is not None) + ["leaf"] * leaves
        own = [_unused_name(name, kept) for name in own]
        target = _unused_name(schema.target.name, [*kept, *own])
        self.header = csv_line([*kept, target, *own]).encode()
        self.classes = string_array([csv_cell(label) for label in schema.classes])
        self.comma, self.newline, self.nothing = string_array([",", "\n", ""])

    def lines(self, cells: Cells, kept: Sequence[pa.ChunkedArray]) -> memoryview:
        if self.schema.is_regression:
            columns = [number_texts(self.predictor.predict(cells, self.n_jobs))]
        elif self.probabilities:
            answers = self.predictor.answers(cells, self.n_jobs)
            labels = self.classes.take(number_array(self.predictor.model.decision.classes(answers)))
            columns = [labels, *map(number_texts, answers.T)]
        else:
            columns = [
                self.classes.take(number_array(self.predictor.labels(cells, None, self.n_jobs)))
            ]
        if self.intervals is not None:
            columns += map(number_texts, self.intervals.answers(cells, self.n_jobs).T)
        if self.leaves:
            columns.append(number_texts(self.predictor.stops(cells, self.n_jobs)))
        copies = [self._copied(name, column) for name, column in zip(self.kept, kept, strict=True)]
        rows = pc.binary_join_element_wise(*copies, *columns, self.comma)
        _, offsets, text = pc.binary_join_element_wise(rows, self.nothing, self.newline).buffers()
        return memoryview(text)[: np.frombuffer(offsets, np.int32)[len(rows)]]

    def _copied(self, name: str, column: pa.ChunkedArray) -> pa.Array:
        """The cells as they were written, quoted where CSV needs it, and never as a formula."""
        try:
            texts = column.cast(pa.string()).combine_chunks()
        except pa.ArrowException:
            raise InputError(f"--keep cannot write {name!r}, which holds {column.type}") from None
        texts = pc.coalesce(texts, self.nothing)
        if pa.types.is_timestamp(column.type):
            texts = pc.replace_substring_regex(texts, r"\.0+($|[Z+-])", r"\1")
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return texts
        special = pc.match_substring_regex(texts, MAY_NEED_CARE)
        safe = string_array([csv_cell(text) for text in texts.filter(special).to_pylist()])
        return pc.replace_with_mask(texts, special, safe) if len(safe) else texts


def _unused_name(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name = f"predicted_{name}"
    return name


def number_texts(numbers: NDArray[Any]) -> pa.Array:
    """The shortest texts that read back as the same numbers. Few differ, so each is made once."""
    coded = number_array(numbers).dictionary_encode()
    return coded.dictionary.cast(pa.string()).take(coded.indices)
