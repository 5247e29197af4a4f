"""Draws docs/lookahead.svg, accuracy against leaves: ``python -m bench.lookahead_chart``."""

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from bench.bench_lookahead import TABLES, mean_accuracy, numeric_table
from tests.support.datasets import ROOT

LEAVES = [4, 8, 16, 32]
N_SPLITS = 10
COLOURS = {"greedy": "#777777", "lookahead": "#0072b2"}


def curve(search: str) -> pd.DataFrame:
    """The held-out accuracy in percent, by number of leaves and table."""
    by_size = {n: mean_accuracy(TABLES, N_SPLITS, max_leaf_nodes=n, search=search) for n in LEAVES}
    return 100 * pd.DataFrame(by_size).T


def main() -> None:
    curves = {search: curve(search) for search in COLOURS}
    two = [name for name in TABLES if numeric_table(name)[1].max() == 1]
    groups = {"more than two classes": [n for n in TABLES if n not in two], "two classes": two}
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, (title, tables) in zip(
        figure.subplots(1, 2, sharey=True), groups.items(), strict=True
    ):
        for search, accuracy in curves.items():
            axes.plot(accuracy[tables].mean(axis=1), "o-", color=COLOURS[search], label=search)
        axes.set(title=f"{len(tables)} tables of {title}", xlabel="Leaves", xscale="log")
        axes.set_xticks(LEAVES, map(str, LEAVES))
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        gain = (curves["lookahead"] - curves["greedy"])[tables].mean(axis=1)
        print(f"Points gained with {title}: {gain.round(1).to_dict()}")
    figure.axes[0].set_ylabel("Mean held-out accuracy, %")
    figure.axes[0].legend(frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lookahead"}):
        figure.savefig(ROOT / "docs" / "lookahead.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
