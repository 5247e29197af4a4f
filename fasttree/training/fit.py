"""What training gives back."""

import logging
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fasttree.encode.dataset import Target
from fasttree.encode.infer import COUNTS_ROWS
from fasttree.encode.table import Table
from fasttree.model.fitted import Model
from fasttree.read.names import lookalikes
from fasttree.use.evaluate import Scores, evaluate
from fasttree.use.predict import Predictor

if TYPE_CHECKING:
    from fasttree.read.table import Reading

logger = logging.getLogger("fasttree")


@dataclass(slots=True)
class Fit:
    """A fitted model, and what a summary says of its training."""

    model: Model
    table: Table
    target: Target  # `.sample` holds the rows used, and `.n_missing` counts those with no target
    left_out: dict[str, str]  # the reason, by column name
    reading: "Reading | None" = None  # if the data was a file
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
