"""What ONNX and PMML, whose inputs are typed, take for each column."""

from fasttree.model.schema import Column

EXACT_INTEGERS = 2**53  # A double holds every integer up to this.


def is_text(column: Column) -> bool:
    """Whether the column's input is text. Every other input is a double."""
    return any(
        isinstance(label, str) or (isinstance(label, int) and abs(label) > EXACT_INTEGERS)
        for label in column.categories
    )


def unused_name(name: str, taken: set[str]) -> str:
    """The name, with underscores added until it differs from the names of the inputs."""
    while name in taken:
        name += "_"
    return name
