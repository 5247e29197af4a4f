"""The forms in which the command line writes a tree."""

import io
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fasttree.errors import InputError
from fasttree.model.labels import LabelMatcher

if TYPE_CHECKING:
    from fasttree.tree import Tree

# Each format's file extension, and the settings that it takes. Of the formats that share an
# extension, the first is the one that a file's name implies.
FORMATS = {
    "text": ("txt", ("max_depth",)),
    "rules": ("csv", ()),
    "importances": ("csv", ()),
    "pruning_table": ("csv", ()),
    "svg": ("svg", ("max_depth", "direction", "row", "title", "display_name")),
    "html": ("html", ("max_depth", "row", "title", "display_name")),
    "png": ("png", ("max_depth", "direction", "row", "title", "display_name")),
    "dot": ("dot", ("max_depth", "direction", "row", "title", "display_name")),
    "pruning_plot": ("png", ()),
    "sql": ("sql", ("dialect", "probability_of", "leaf")),
    "python": ("py", ()),
    "onnx": ("onnx", ()),
    "pmml": ("pmml", ()),
    "dict": ("json", ()),
}
PICTURES = ("svg", "html", "png", "dot")
CHARTS, CHART_FORMATS = ("gains", "roc", "calibration"), ("png", "svg", "pdf")
BINARY = ("png", "pruning_plot", "onnx")
# A file with one of these extensions would not open if it held what we write.
FOREIGN = (
    "parquet",
    "xlsx",
    "xls",
    "feather",
    "json",
    "tsv",
    "gz",
    "zst",
    "zip",
    "pdf",
    "jpg",
    "jpeg",
)


def extension_of(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def refuse_foreign_name(path: str | None, contents: str, usual: str) -> None:
    if path is not None and (extension := extension_of(path)) in FOREIGN and extension != usual:
        raise InputError(f"the output is {contents}, not .{extension}; end its name in .{usual}")


def format_of(path: str) -> str | None:
    extension = extension_of(path)
    extension = {"htm": "html", "gv": "dot"}.get(extension, extension)
    fitting = [name for name, (usual, _) in FORMATS.items() if usual == extension]
    return fitting[0] if fitting and extension not in FOREIGN else None


def picture_format(path: str) -> str:
    name = format_of(path)
    if name is None or name not in PICTURES:
        raise InputError(f"--plot needs a name that ends in .{', .'.join(PICTURES)}, not {path!r}")
    return name


def render(tree: "Tree", name: str, **settings: Any) -> bytes:
    if name in ("rules", "pruning_table"):
        table = getattr(tree, name)()
        return csv_bytes([table.columns, *table.itertuples(False)])
    if name == "importances":
        pairs = zip(tree.feature_names, tree.feature_importances.tolist(), strict=True)
        return csv_bytes([("feature", "importance"), *sorted(pairs, key=lambda pair: -pair[1])])
    if name == "pruning_plot":
        picture = io.BytesIO()
        tree.plot_pruning().figure.savefig(picture, format="png")  # type: ignore[union-attr]
        return picture.getvalue()
    if name == "sql":
        settings = _sql_settings(tree, **settings)
    if "display_name" in settings:
        settings["names"] = settings.pop("display_name")
    result = getattr(tree, f"to_{name}")(**settings)
    if name == "onnx":
        return result.SerializeToString()
    if name == "dict":
        result = _json(result)
    return result if name in BINARY else (result.rstrip("\n") + "\n").encode()


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    from fasttree.cli.csv_output import csv_line

    return "".join(map(csv_line, rows)).encode()


def _json(nested: Any) -> str:
    try:
        return json.dumps(nested, ensure_ascii=False)
    except RecursionError:
        raise InputError("the tree is too deep for nested JSON; use --format rules") from None


def _sql_settings(tree: "Tree", leaf: bool = False, **settings: Any) -> dict[str, Any]:
    """A flag's value is always text, but a class may be a number or a truth."""
    classes = tree.model.schema.classes
    if "probability_of" in settings:
        code = LabelMatcher(classes).code(settings["probability_of"])
        settings["probability_of"] = classes[code] if code >= 0 else settings["probability_of"]
    return settings | {"output": "leaf" if leaf else "prediction"}
