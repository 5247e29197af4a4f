"""How far new rows differ from the training rows, in the ways that matter to the tree."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.gaps import Gaps
from fasttree.errors import InputError
from fasttree.model.fitted import Model
from fasttree.use.leaf_sums import training_rows
from fasttree.use.leaves import listed_nodes
from fasttree.use.report import aligned, percent_text
from fasttree.use.wording import counted, label_text

# The usual reading of the index in credit scoring, by the value from which each holds.
VERDICTS = {0.25: "a large shift", 0.1: "a moderate shift", 0.0: "little or no shift"}
LEAVES_PRINTED, COLUMNS_PRINTED = 5, 30


@dataclass(frozen=True)
class Arrivals:
    """The rows that end at each node, and their gaps. Those of the parts of a table add up."""

    rows: NDArray[np.float64]
    gaps: Gaps

    def __add__(self, other: "Arrivals") -> "Arrivals":
        gaps = Gaps()
        gaps.add(self.gaps)
        gaps.add(other.gaps)
        return Arrivals(self.rows + other.rows, gaps)


class Drift(dict[str, Any]):
    """A dict that prints as a report. `Tree.drift` lists the keys."""

    def __str__(self) -> str:
        psi, chance = self["psi"], self["chance_psi"]
        verdict = next(words for least, words in VERDICTS.items() if psi >= least)
        if psi >= 0.1 and psi < 2 * chance:
            verdict = "too few rows for each leaf to tell"
        parts = [
            f"PSI of the leaves: {psi:.4f}, {verdict}. "
            f"Chance alone would give about {chance:.4f} on {counted(self['n_rows'], 'row')}."
        ]
        moved = [
            [str(leaf.node), *map(percent_text, (leaf.share, leaf.train_share)), leaf.rule]
            for leaf in self["leaves"].head(LEAVES_PRINTED).itertuples()
            if leaf.psi > 1e-12
        ]
        if moved:
            heading = ["node", "share", "train_share", "the leaves that moved most"]
            parts.append(aligned([heading, *moved], left=(3,)))
        columns = self["columns"]
        change = (columns["missing"] - columns["train_missing"].fillna(0)).abs() + columns["unseen"]
        shown = columns.loc[change.sort_values(ascending=False, kind="stable").index]
        lines = [
            [label_text(name), *map(percent_text, shares)]
            for name, *shares in shown.head(COLUMNS_PRINTED).itertuples()
        ]
        if lines:
            parts.append(aligned([["column", *columns.columns], *lines]))
        if len(columns) > COLUMNS_PRINTED:
            parts[-1] += f"\nand {counted(len(columns) - COLUMNS_PRINTED, 'more column')}"
        return "\n\n".join(parts)


def drift(model: Model, rules: NDArray[Any], arrived: Arrivals) -> Drift:
    import pandas as pd

    n_rows, n_trained = arrived.gaps.n_rows, int(model.nodes.n_rows[0])
    if n_rows == 0:
        raise InputError("The data has no rows, so there is nothing to compare with training.")
    at = listed_nodes(model, arrived.rows)
    share, trained = arrived.rows[at] / n_rows, training_rows(model)[at] / n_trained
    # An empty leaf would make the index infinite, so it counts as half a row, if more was expected.
    new = np.where(share > 0, share, np.minimum(0.5 / n_rows, trained))
    old = np.where(trained > 0, trained, np.minimum(0.5 / n_trained, share))
    terms = (new - old) * np.log(np.divide(new, old, out=np.ones(len(at)), where=old > 0))
    leaves = {"node": at, "rule": rules[at], "share": share, "train_share": trained, "psi": terms}
    order = np.argsort(-terms, kind="stable")
    gaps = arrived.gaps.columns(model.schema)
    columns = {
        "missing": [each.n_missing / n_rows for each in gaps],
        "train_missing": [math.nan if g.train_missing is None else g.train_missing for g in gaps],
        "unseen": [each.n_unseen / n_rows for each in gaps],
    }
    return Drift(
        n_rows=n_rows,
        psi=float(terms.sum()),
        # Between samples of one population, the index is a chi-squared variable on this scale.
        chance_psi=(len(at) - 1) * (1 / n_rows + 1 / n_trained),
        columns=pd.DataFrame(columns, pd.Index([g.name for g in gaps], name="column"), dtype=float),
        leaves=pd.DataFrame({name: values[order] for name, values in leaves.items()}),
    )
