"""What training gives back."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fasttree.encode.categories import lookalikes
from fasttree.encode.preparation import Target
from fasttree.encode.warn import warn_caller
from fasttree.model.fitted import Model
from fasttree.prune.rows import Rows
from fasttree.use.evaluate import Scores, evaluate
from fasttree.use.wording import counted

if TYPE_CHECKING:
    from fasttree.read.table import Reading

logger = logging.getLogger("fasttree")


@dataclass(slots=True)
class Fit:
    """A fitted model, and what a summary says of its training."""

    model: Model
    rows: Rows  # that it learned from
    target: Target
    left_out: dict[str, str]  # the reason, by column name
    reading: "Reading | None" = None  # if the data was a file
    # Of a file's training rows, taken while a cluster still held them.
    scores: list[Scores] | None = None

    def training_scores(self) -> list[Scores]:
        """As the rows were weighted in training and, if they were, then with all weighing 1."""
        is_weighted = self.rows.is_weighted and self.model.schema.exposure is None
        weighings = [True, False] if is_weighted else [True]
        return self.scores or [evaluate(self.model, self.rows, weighted) for weighted in weighings]

    def merged_spellings(self) -> list[str]:
        """A sentence for each column in which several spellings became one category."""
        schema, sentences = self.model.schema, []
        for column in (*schema.features, schema.target):
            if column.aliases:
                (other, code), n_more = column.aliases[0], len(column.aliases) - 1
                more = f", and merged {counted(n_more, 'more spelling')}" if n_more else ""
                usual = column.categories[code]
                sentences.append(f"In {column.name!r}, read {other!r:.60} as {usual!r:.60}{more}.")
        return sentences

    def lookalike_labels(self) -> list[str]:
        """A sentence for each column of a file that has two categories much alike."""
        schema = self.model.schema
        return [
            f"Column {column.name!r} has both {pair[0]!r} and {pair[1]!r}, kept apart."
            for column in (() if self.reading is None else (*schema.features, schema.target))
            if (pair := lookalikes(column))
        ]

    def report(self) -> None:
        """Warns of what a user may not expect, and logs the rest."""
        for name, reason in self.left_out.items():
            warn_caller(
                f"Column {name!r} is left out: {reason}. Name it in features or "
                "categorical_features to keep it."
            )
        for sentence in self.lookalike_labels():
            warn_caller(sentence)
        for sentence in self.merged_spellings():
            logger.info("%s", sentence)
        if self.target.n_missing:
            logger.info("%d rows have no target and are left out.", self.target.n_missing)
