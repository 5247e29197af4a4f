"""From encoded rows to a model, wherever the rows are held."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fasttree.encode.decision import decision_fields
from fasttree.encode.encoder import Encoder, data_and_target
from fasttree.encode.preparation import Target
from fasttree.errors import InputError
from fasttree.model.fitted import Model
from fasttree.model.schema import Schema
from fasttree.parameters import Parameters
from fasttree.progress import for_stage
from fasttree.prune.fit import grow_and_prune
from fasttree.prune.folds import Division
from fasttree.prune.rows import LocalRows, Part, Rows
from fasttree.read.options import is_source
from fasttree.recipe import plan_for, weighted_for, with_class_weights
from fasttree.training.arguments import TrainingArguments
from fasttree.training.fit import Fit

if TYPE_CHECKING:
    from fasttree.read.table import Reading


@dataclass(slots=True)
class Training:
    """Encoded rows, and all else that it takes to fit a tree on them or on some of them."""

    rows: Rows
    target: Target
    left_out: dict[str, str]  # the reason, by column name
    candidates: list[str]  # the features before any was left out
    arguments: TrainingArguments
    settled: Parameters
    held_out: Callable[[tuple[float, ...]], Rows | None]  # `validation_data`, given class factors
    reading: "Reading | None" = None  # if the data was a file
    positive: int | None = None  # the class of interest, unless the user named one

    @property
    def division(self) -> Division:
        roles = self.arguments.role_columns
        return Division(self.settled.seed, "groups" in roles, "time" in roles)

    def fit(self) -> Fit:
        """Fits a tree on all the rows."""
        fit = self.result(self.model(self.rows, self.target.factors))
        if self.reading is not None and not isinstance(self.rows, LocalRows):
            fit.scores = fit.training_scores()
        return fit

    def result(self, model: Model) -> Fit:
        return Fit(model, self._counted(self.rows), self.target, self.left_out, self.reading)

    def model(self, rows: Rows, class_factors: tuple[float, ...]) -> Model:
        """The weights of `rows` include the `class_factors` already."""
        settled, rows, held_out = self.settled, self._counted(rows), self.held_out(class_factors)
        decision = decision_fields(rows.schema, settled.positive, settled.costs, settled.cutoff)
        progress, division = for_stage(self.arguments.progress, "Growing"), self.division
        plan = plan_for(settled, rows, self.candidates, class_factors, decision, division, progress)
        if decision["positive"] is None and self.positive is not None:
            plan = replace(plan, positive=self.positive)
        if settled.search == "lookahead":
            plan = replace(plan, search_progress=for_stage(self.arguments.progress, "Searching"))
        return grow_and_prune(rows, held_out, plan)

    def _counted(self, rows: Rows) -> Rows:
        """With the weights that the algorithm reads. Only C4.5, in memory, changes them."""
        if not isinstance(rows, LocalRows):
            return rows
        part = rows.part
        sample = weighted_for(self.settled.algorithm, part.sample)
        return rows if sample is part.sample else replace(rows, part=part._replace(sample=sample))


def held_out_rows(
    schema: Schema, arguments: TrainingArguments, class_factors: tuple[float, ...]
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
