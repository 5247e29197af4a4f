"""The commands that say how well a saved tree does."""

import json
import math
from typing import Any

from fasttree.cli.console import check_outputs, destination, print_result
from fasttree.cli.formats import CHART_FORMATS, extension_of
from fasttree.cli.models import Flags, take_tree
from fasttree.cli.tables import TableOutput, leaves_text
from fasttree.errors import InputError

CHART_DPI = 150


def evaluate(flags: Flags) -> None:
    tree, as_json = take_tree(flags), flags.pop("json", False)
    scores = tree.evaluate(**flags)
    print_result(_json(scores) if as_json else str(scores))


def leaves(flags: Flags) -> None:
    output, tree = TableOutput.take(flags), take_tree(flags)
    table = tree.leaf_table(flags.pop("data", None) or None, **flags)
    if output.is_csv:
        output.write_csv([table.columns, *table.itertuples(False)])
    else:
        output.write_text(leaves_text(tree.model, table))


def drift(flags: Flags) -> None:
    tree, as_json = take_tree(flags), flags.pop("json", False)
    found = tree.drift(**flags)
    if as_json:
        found["columns"] = found["columns"].to_dict("index")
        found["leaves"] = found["leaves"].to_dict("records")
    print_result(_json(found) if as_json else str(found))


def chart(flags: Flags) -> None:
    path, kind, data = flags.pop("output"), flags.pop("kind", "gains"), flags.pop("data", [])
    if extension_of(path) not in CHART_FORMATS:
        raise InputError(f"a chart's name must end in .{', .'.join(CHART_FORMATS)}, not {path!r}")
    check_outputs([path], [flags["model"], *data])
    from fasttree.export.charts import offscreen_axes

    tree, ax = take_tree(flags), offscreen_axes()
    axes = getattr(tree, f"plot_{kind}")(data or None, ax=ax, **flags)
    with destination(path) as file:
        axes.figure.savefig(file, format=extension_of(path), dpi=CHART_DPI)


def _json(result: dict[str, Any]) -> str:
    return json.dumps(_finite(result), ensure_ascii=False)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so a score that does not exist is null."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
