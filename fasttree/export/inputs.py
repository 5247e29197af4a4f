"""What ONNX and PMML, whose inputs are typed, take for each column."""

from fasttree.model.schema import Column

EXACT_INTEGERS = 2**53  # as doubles


def is_text(column: Column) -> bool:
    """Whether its labels travel as text. All other cells travel as doubles."""
    return any(
        isinstance(label, str) or (isinstance(label, int) and abs(label) > EXACT_INTEGERS)
        for label in column.categories
    )


def unused_name(name: str, taken: set[str]) -> str:
    """A name for an output, which shares a namespace with the inputs."""
    while name in taken:
        name += "_"
    return name
