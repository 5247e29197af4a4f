"""The results as Markdown tables and a chart: `python -m bench.report --chart chart.svg`."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.results import FASTEST, OURS, Results, Timing, results_path

Row = Mapping[str, Any]
CHART_COLOURS = {OURS: "#0072b2", "scikit-learn": "#e69f00"}


def report(results: Results) -> str:
    """The targets, with the worst first, then each file's times and tables."""
    ranked = sorted(target_rows(results), key=lambda pair: pair[0])
    tables: dict[str, list[Any]] = {"Targets, worst first": [row for _, row in ranked]}
    for timings in results.works().values():
        for timing in timings.values():
            tables.setdefault(timing.section, []).append(timing_row(timing, timings.get(OURS)))
    tables |= results.tables
    text = "\n".join(f"### {title}\n\n{markdown(rows)}\n" for title, rows in tables.items() if rows)
    if any(len({t.run for t in timings.values()}) > 1 for timings in results.works().values()):
        text += "\n† The two times come from different runs.\n"
    return text


def target_rows(results: Results) -> Iterator[tuple[float, Row]]:
    """Each target's row, after its margin: below 1 the target is missed."""
    for work, timings in results.works().items():
        if (ours := timings.pop(OURS, None)) is None:
            continue
        for name, target in ours.targets.items():
            fastest = min(timings.values(), key=lambda timing: timing.seconds, default=None)
            if (other := fastest if name == FASTEST else timings.get(name)) is None:
                continue
            against = f"{name} ({other.who})" if name == FASTEST else name
            goal = f"{number(target)}× faster"
            goal = f"at least {goal}" if target >= 1 else f"at most {number(1 / target)}× slower"
            margin = other.seconds / ours.seconds / target
            yield margin, target_row(work, against, comparison(ours, other), goal, margin)
    for figure in results.figures.values():
        if figure.at_least is not None:
            margin, goal = quotient(figure.value, figure.at_least), f"at least {figure.at_least:g}"
        elif figure.at_most is not None:
            margin, goal = quotient(figure.at_most, figure.value), f"at most {figure.at_most:g}"
        else:
            margin, goal = float("inf"), ""
        yield margin, target_row(figure.name, "", f"{figure.value:.4g}", goal, margin)


def quotient(larger: float, smaller: float) -> float:
    """At least 1 exactly when the first is not below the second, whatever their signs."""
    return larger / smaller if smaller > 0 else float("inf") if larger >= smaller else 0.0


def target_row(work: str, against: str, result: str, goal: str, margin: float) -> Row:
    met = "" if not goal else "yes" if margin >= 1 else "**no**"
    return {"work": work, "against": against, OURS: result, "target": goal, "met": met}


def timing_row(timing: Timing, ours: Timing | None) -> Row:
    return {
        "work": timing.work,
        "who": timing.who,
        "time": duration(timing.seconds),
        f"{OURS} is": comparison(ours, timing) if ours and ours is not timing else None,
        "peak MB": None if timing.peak_mb is None else round(timing.peak_mb),
        **{name.replace("_", " "): fact for name, fact in timing.facts.items()},
    }


def comparison(ours: Timing, other: Timing) -> str:
    ratio = other.seconds / ours.seconds
    text = f"{number(ratio)}× faster" if ratio >= 1 else f"{number(1 / ratio)}× slower"
    return text if ours.run == other.run else f"{text} †"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{number(seconds / size)} {unit}"


def markdown(rows: Sequence[Row]) -> str:
    every_name = dict.fromkeys(name for row in rows for name in row)
    names = [name for name in every_name if any(row.get(name) is not None for row in rows)]
    lines = [names, *([cell(row.get(name)) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else number(value)
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)


def draw_chart(results: Results, works: Sequence[str], path: Path) -> None:
    """One panel of bars for each work, on a linear scale of its own."""
    from matplotlib.figure import Figure

    panels = [sorted(results.works()[work].values(), key=lambda t: t.seconds) for work in works]
    heights = [len(timings) + 1 for timings in panels]
    figure = Figure(figsize=(7.5, 0.27 * sum(heights) + 0.2), layout="constrained")
    all_axes = figure.subplots(len(panels), height_ratios=heights, squeeze=False)[:, 0]
    for axes, timings in zip(all_axes, panels, strict=True):
        ours = next(timing for timing in timings if timing.who == OURS)
        colours = [CHART_COLOURS.get(timing.who, "#999999") for timing in timings]
        bars = axes.barh([t.who for t in timings], [t.seconds for t in timings], color=colours)
        labels = [
            duration(t.seconds) + ("" if t is ours else f"  ({number(t.seconds / ours.seconds)}×)")
            for t in timings
        ]
        axes.bar_label(bars, labels, padding=4, fontsize=9)
        axes.set_title(ours.work, loc="left", fontsize=10, fontweight="bold")
        axes.set(xticks=[], xlim=(0, 1.25 * timings[-1].seconds), frame_on=False)
        axes.tick_params(length=0, labelsize=9)
        axes.invert_yaxis()
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the benchmark's merged results.")
    parser.add_argument("--quick", action="store_true", help="those of the quick mode")
    parser.add_argument("--chart", type=Path, help="also draw them, to this SVG or PNG file")
    parser.add_argument("--chart-work", action="append", help="a work to draw; may be repeated")
    arguments = parser.parse_args()
    results = Results.load(results_path(arguments.quick))
    print(report(results) or "No results yet: run `make bench`.")
    if arguments.chart:
        default = ["dense, depth 10", "dense, full depth", "flights, depth 10"]
        draw_chart(results, arguments.chart_work or default, arguments.chart)


if __name__ == "__main__":
    main()
