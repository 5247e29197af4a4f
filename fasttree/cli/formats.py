"""The forms in which the command line writes a tree."""

import os
from typing import TYPE_CHECKING, Any

from fasttree.errors import InputError

if TYPE_CHECKING:
    from fasttree.tree import Tree

# Each format's file extension, and the settings that it takes.
FORMATS = {
    "text": ("txt", ("max_depth",)),
    "rules": ("csv", ()),
    "svg": ("svg", ("max_depth", "direction")),
    "html": ("html", ("max_depth",)),
    "png": ("png", ("max_depth", "direction")),
    "dot": ("dot", ("max_depth", "direction")),
    "sql": ("sql", ("dialect",)),
    "python": ("py", ()),
    "onnx": ("onnx", ()),
    "pmml": ("pmml", ()),
}
PICTURES = ("svg", "html", "png", "dot")
BINARY = ("png", "onnx")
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
    if path is not None and (extension := extension_of(path)) in FOREIGN:
        raise InputError(f"the output is {contents}, not .{extension}; end its name in .{usual}")


def format_of(path: str) -> str | None:
    extension = extension_of(path)
    extension = {"htm": "html", "gv": "dot"}.get(extension, extension)
    return next((name for name, (usual, _) in FORMATS.items() if usual == extension), None)


def picture_format(path: str) -> str:
    name = format_of(path)
    if name is None or name not in PICTURES:
        raise InputError(f"--plot needs a name that ends in .{', .'.join(PICTURES)}, not {path!r}")
    return name


def render(tree: "Tree", name: str, **settings: Any) -> bytes:
    if name == "rules":
        from fasttree.cli.csv_output import csv_line

        rules = tree.rules()
        return "".join([csv_line(rules.columns), *map(csv_line, rules.itertuples(False))]).encode()
    result = getattr(tree, f"to_{name}")(**settings)
    if name == "onnx":
        return result.SerializeToString()
    return result if name in BINARY else (result.rstrip("\n") + "\n").encode()
