"""The CSV that the commands write. A spreadsheet runs none of its text as a formula."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.read.convert import number_array, string_array
from fasttree.use.predict import Predictor

FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].|[\t\r]", re.DOTALL)
SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# Semicolons and tabs too, as a spreadsheet may split at them and so start a new cell.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A\s|\s\Z|\A\Z')


def csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return str(value).lower()  # a number, or true or false
    if FORMULA.match(value) and not SIGNED_NUMBER.fullmatch(value):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if NEEDS_QUOTES.search(value) else value


def csv_line(values: Iterable[object]) -> str:
    return ",".join(map(csv_cell, values)) + "\n"


class PredictionWriter:
    """Turns encoded rows into lines of CSV, with no Python loop over the rows."""

    def __init__(self, predictor: Predictor, probabilities: bool, n_jobs: int | None) -> None:
        self.predictor, self.probabilities, self.n_jobs = predictor, probabilities, n_jobs
        self.schema = schema = predictor.model.schema
        names = [f"proba_{label}" for label in schema.classes] if probabilities else []
        self.header = csv_line([schema.target.name, *names]).encode()
        self.classes = string_array([csv_cell(label) for label in schema.classes])
        self.comma, self.newline, self.nothing = string_array([",", "\n", ""])

    def lines(self, cells: Cells) -> memoryview:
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
        rows = pc.binary_join_element_wise(*columns, self.comma)
        _, offsets, text = pc.binary_join_element_wise(rows, self.nothing, self.newline).buffers()
        return memoryview(text)[: np.frombuffer(offsets, np.int32)[len(rows)]]


def number_texts(numbers: NDArray[np.float64]) -> pa.Array:
    """The shortest texts that read back as the same floats. Few differ, so each is made once."""
    coded = number_array(numbers).dictionary_encode()
    return coded.dictionary.cast(pa.string()).take(coded.indices)
