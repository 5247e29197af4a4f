"""The methods of a `Tree` that say how well it does on other rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from fasttree.encode.encoder import data_and_target, refuse_options
from fasttree.encode.frames import DataKind, is_partitioned, kind_of
from fasttree.encode.gaps import Gaps
from fasttree.errors import InputError
from fasttree.model.fitted import Model
from fasttree.threads import thread_count
from fasttree.tree.base import TreeBase
from fasttree.use.predict import Predictor

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from fasttree.prune.rows import Part, Total
    from fasttree.use.drift import Arrivals, Drift
    from fasttree.use.ranking import Ranking
    from fasttree.use.report import Scores


class Validating(TreeBase):
    def evaluate(
        self,
        data: Any,
        target: Any = None,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        **options: Any,
    ) -> "Scores":
        """Score the tree on rows whose targets are known.

        Parameters
        ----------
        data : path, table, array, or a pair (X, y)
        target, exposure : str or array, optional
            By default, the columns with the names that they had in training.
        sample_weight : str or array, optional

        Returns
        -------
        dict
            It prints as a report, with each score beside that of a tree of one leaf, which the
            attribute `one_leaf` also holds. It has `n_rows`, and for regression `rmse`, `mae`, `r2`
            and under the Poisson criterion `deviance`. For classes it has:

            - `accuracy`, `log_loss`, `brier`, and with costs `cost`, the mean for a row;
            - `auc` and `ks` for two classes, or for more `auc` as the plain mean of each class's
              against the rest. They are NaN if all the rows are of one class;
            - `classes`, `confusion_matrix` (a row for each actual class) and `per_class`
              (precision, recall, f1 and support);
            - `unseen_class_weight`, that of the rows whose class training did not see. They count
              as wrong.
        """
        from fasttree.use.evaluate import count_errors, scores_of

        options |= {"sample_weight": sample_weight, "exposure": exposure}
        return scores_of(self.model, self._add_up(count_errors, data, target, **options))

    def leaf_table(
        self,
        data: Any = None,
        target: Any = None,
        *,
        positive: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        **options: Any,
    ) -> "pd.DataFrame":
        """A row for each leaf, with the highest rate or mean first.

        Parameters
        ----------
        data : path, table, array, or a pair (X, y), optional
            The rows to describe. By default they are the training rows.
        target, sample_weight, exposure : str or array, optional
            As in `evaluate`.
        positive : class, optional
            The class whose rate is given, if it is not the tree's own positive class.

        Returns
        -------
        DataFrame
            `node`, `rule`, `rows`, `share`, `rate` (the observed share of the positive class, or
            the mean target), its 95% interval from `low` to `high`, `lift` and cumulative `gain`.
            With `data`, `train_share` and `train_rate` follow. Where they apply, there are also
            `weight`, `events` and `exposure`, and under `class_weight` the `weighted_rate`.
        """
        from fasttree.use.leaf_sums import figures_of_sums, sum_leaves
        from fasttree.use.leaves import leaf_table

        model, index, scored = self.model, self._positive(positive), None
        options |= {"sample_weight": sample_weight, "exposure": exposure}
        if _has_data(data, target, options):
            sums = self._add_up(partial(sum_leaves, positive=index), data, target, **options)
            scored = figures_of_sums(model, sums)
        return leaf_table(model, self._node_rules, index, scored)

    def drift(self, data: Any, **options: Any) -> "Drift":
        """How far some rows, which need no target, differ from the training rows.

        Returns
        -------
        dict
            It prints as a report. `psi` is the population stability index of the leaves, and
            `chance_psi` about what it would be on `n_rows` rows that had not drifted. `columns` is
            a data frame by tested column, with the shares `missing`, `train_missing` and `unseen`.
            `leaves` is one with each leaf's `share`, `train_share` and part of `psi`.
        """
        from fasttree.use.drift import Arrivals, drift
        from fasttree.use.leaf_sums import count_rows

        kind, predictor = kind_of(data), self._predictor
        if kind is DataKind.FILES:
            gaps, encoder = Gaps(), predictor.encoder
            cells = (encoder.read_cells(b, None, gaps) for b in encoder.batches(data, options))
            arrived = Arrivals(reduce(add, (count_rows(c, predictor, None) for c in cells)), gaps)
        else:
            refuse_options(options)
            if kind is DataKind.IN_MEMORY:
                arrived = self._arrivals(data, None)
            else:
                from fasttree.cluster.totals import add_up_partitions

                arrived = add_up_partitions(partial(self._arrivals, n_jobs=1), data)
        return drift(self.model, self._node_rules, arrived)

    def plot_gains(
        self,
        data: Any = None,
        target: Any = None,
        *,
        ax: "Axes | None" = None,
        positive: Any = None,
        **options: Any,
    ) -> "Axes":
        """Draw how much of the positive class, or of the target's sum, the first rows hold.

        The rows are taken in the order of the tree's predictions. The arguments are those of
        `leaf_table`. It draws on matplotlib axes, and returns them.
        """
        from fasttree.export.charts import plot_gains

        index = self._positive(positive)
        rankings, *_ = self._rankings(index, data, target, options)
        return plot_gains(rankings, self._subject(index), ax)

    def plot_roc(
        self,
        data: Any = None,
        target: Any = None,
        *,
        ax: "Axes | None" = None,
        positive: Any = None,
        **options: Any,
    ) -> "Axes":
        """Draw the ROC curve of the positive class against the rest. See `plot_gains`."""
        from fasttree.export.charts import plot_roc
        from fasttree.use.curves import decided_rates

        if self.model.schema.is_regression:
            raise InputError("A regression tree has no ROC curve. Draw its gains or calibration.")
        index = self._positive(positive)
        rankings, counts = self._rankings(index, data, target, options)
        decided = counts and decided_rates(self.model, counts, index)
        return plot_roc(rankings, self._subject(index), decided, ax)

    def plot_calibration(
        self,
        data: Any = None,
        target: Any = None,
        *,
        ax: "Axes | None" = None,
        positive: Any = None,
        **options: Any,
    ) -> "Axes":
        """Draw the observed rates or means against the predicted ones. See `plot_gains`."""
        from fasttree.export.charts import plot_calibration

        index, is_share = self._positive(positive), not self.model.schema.is_regression
        rankings, counts = self._rankings(index, data, target, options)
        rows, ranking = next(iter(rankings.items()))
        n_rows = int(self.nodes.n_rows[0]) if counts is None else counts.n_rows
        return plot_calibration(ranking, rows, n_rows, self._subject(index), is_share, ax)

    @cached_property
    def _node_rules(self) -> NDArray[Any]:
        from fasttree.use.leaves import node_rules

        return node_rules(self.model)

    def _positive(self, given: Any) -> int:
        """The column of the answers that is spoken of. A regression tree has just one."""
        from fasttree.encode.decision import class_index

        schema = self.model.schema
        if given is not None:
            if schema.is_regression:
                raise InputError("positive is about classes, so it is not for regression.")
            return class_index(schema, given, "positive")
        if self.model.decision.positive is None and len(schema.classes) > 2:
            raise InputError(
                f"The rates are those of one class. Say which of {list(schema.classes)!s:.200} "
                "with positive (--positive)."
            )
        return self.model.decision.positive or 0

    def _subject(self, positive: int) -> str:
        from fasttree.use.wording import label_text

        schema = self.model.schema
        name = label_text(schema.target.name)
        return name if schema.is_regression else f"{name} = {label_text(schema.classes[positive])}"

    def _add_up(
        self, function: "Callable[[Part, Predictor], Total]", data: Any, target: Any, **options: Any
    ) -> "Total":
        """The sum of `function` over the parts of some labelled rows, wherever they are."""
        from fasttree.prune.rows import Part

        predictor, (data, target) = self._predictor, data_and_target(data, target)
        roles = target, options.pop("sample_weight", None), options.pop("exposure", None)
        if is_partitioned(data):
            from fasttree.cluster.scoring import scored_frame

            refuse_options(options)
            with scored_frame(predictor.encoder, data, *roles) as rows:
                # The copy has no cached arrays, which the workers would be sent as well.
                return rows.add_up(partial(_on_worker, function), replace(self.model))
        batches = predictor.encoder.labelled_batches(data, *roles, **options)
        parts = (Part(*batch, n_threads=thread_count()) for batch in batches)
        return reduce(add, (function(part, predictor) for part in parts))

    def _arrivals(self, data: Any, n_jobs: int | None) -> "Arrivals":
        from fasttree.use.drift import Arrivals
        from fasttree.use.leaf_sums import count_rows

        predictor, gaps = self._predictor, Gaps()
        cells = predictor.encoder.memory_cells(data, n_jobs, gaps)
        return Arrivals(count_rows(cells, predictor, n_jobs), gaps)

    def _rankings(
        self, positive: int, data: Any, target: Any, options: dict[str, Any]
    ) -> tuple[dict[str, "Ranking"], Any]:
        """The rankings of `data` and of the training rows by name, and the sums of `data`."""
        from fasttree.use import curves
        from fasttree.use.class_counts import count_classes
        from fasttree.use.wording import counted

        model = self.model
        trained = {"training rows": curves.training_ranking(model, positive)}
        if not _has_data(data, target, options):
            return trained, None
        sums: Any
        if model.schema.is_regression:
            sums = self._add_up(curves.rank_amounts, data, target, **options)
            ranking = sums.ranking
        else:
            sums = self._add_up(count_classes, data, target, **options)
            ranking = sums.groups(model).ranking(positive)
        return {counted(sums.n_rows, "scored row"): ranking, **trained}, sums


def _on_worker(
    function: "Callable[[Part, Predictor], Total]", part: "Part", model: Model
) -> "Total":
    return function(part, Predictor(model))


def _has_data(data: Any, target: Any, options: dict[str, Any]) -> bool:
    for name, value in {"target": target, **options}.items():
        if data is None and value is not None:
            raise InputError(f"{name} describes the data, but no data is given.")
    return data is not None
