"""The pruning table as a chart: error against the size of the tree."""

from typing import TYPE_CHECKING

from fasttree.export.pictures.canvas import check_axes, new_figure
from fasttree.export.pictures.palette import CLASS_COLOURS, FOREGROUND, TRACK
from fasttree.model.fitted import Model
from fasttree.prune.summary import measure_names
from fasttree.prune.table import pruning_table
from fasttree.use.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

HELD_OUT, TRAINING, LOSS = CLASS_COLOURS[:3]
LINEAR_UP_TO = 30  # With more leaves than this, their axis is logarithmic.
DOTS_UP_TO = 40  # With more sizes than this, the curves have no dots.


def plot_pruning(model: Model, ax: "Axes | None" = None) -> "Axes":
    """Training and held-out error at each size, and the held-out loss if it is another measure."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

    table = pruning_table(model)
    error_name, loss_name = measure_names(model)
    check_axes(ax)
    if ax is None:
        ax = new_figure((7.2, 4.4), "constrained").add_subplot()

    curve(ax, table, "train_error", TRAINING, f"training {error_name}")
    measures, reason = [error_name], ""
    if table["cv_error"].notna().any():
        chosen_by = model.pruning.get("chosen_by", "cv_error")
        # The default's rule compares trees fold by fold, so no one line could show its bound.
        se_rule = model.pruning.get("se_rule") if chosen_by == "cv_error" else None
        held_out_curve(ax, table, "cv_error", HELD_OUT, error_name, se_rule)
        if loss_name != error_name:
            measures.append(loss_name)
            held_out_curve(ax, table, "cv_loss", LOSS, loss_name, None)
        criterion = loss_name if chosen_by == "cv_loss" else error_name
        reason = f", chosen by {criterion}" if len(measures) > 1 else ""
    size = int(table.loc[table["chosen"], "n_leaves"].iloc[0])
    label = f"this tree: {counted(size, 'leaf', 'leaves')}{reason}"
    ax.axvline(size, color=FOREGROUND, lw=1, ls="--", label=label)

    if table["n_leaves"].max() > LINEAR_UP_TO:
        ax.set_xscale("log")
        steps = (1, 2, 5) if table["n_leaves"].max() <= 1000 else (1,)
        ax.xaxis.set_major_locator(LogLocator(subs=steps))
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="leaves", ylabel=", ".join(measures))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color=TRACK)
    ax.set_axisbelow(True)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize="small", frameon=False)
    return ax


def curve(ax: "Axes", table: "DataFrame", column: str, colour: str, label: str) -> None:
    sizes, values = table["n_leaves"], table[column]
    marker = "o" if len(table) <= DOTS_UP_TO else ""
    ax.plot(sizes, values, color=colour, marker=marker, markersize=4, label=label)


def held_out_curve(
    ax: "Axes", table: "DataFrame", column: str, colour: str, name: str, se_rule: float | None
) -> None:
    curve(ax, table, column, colour, f"held-out {name} ± 1 SE")
    values, errors = table[column].to_numpy(), table[f"{column}_se"].to_numpy()
    ax.fill_between(
        table["n_leaves"], values - errors, values + errors, color=colour, alpha=0.18, lw=0
    )
    if se_rule:
        limit = values.min() + se_rule * errors[values.argmin()]
        ax.axhline(limit, color=colour, lw=1, ls=":", label=f"least {name} + {se_rule:g} SE")
