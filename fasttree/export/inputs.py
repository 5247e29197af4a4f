"""What the exports that compare labels exactly (SQL, ONNX and PMML) take for each column."""

from fasttree.model.schema import Column, Label

EXACT_INTEGERS = 2**53  # A double holds every integer up to this.


def is_text(column: Column) -> bool:
    """Whether the column's input is text. Every other input is a double."""
    return any(
        isinstance(label, str) or (isinstance(label, int) and abs(label) > EXACT_INTEGERS)
        for label in column.categories
    )


def spellings(column: Column) -> list[list[Label]]:
    """For each category, its label and then the other spellings that training merged into it."""
    found = [[label] for label in column.categories]
    for alias, code in column.aliases:
        found[code].append(alias)
    return found


def unused_name(name: str, taken: set[str]) -> str:
    """The name, with underscores added until it differs from the names of the inputs."""
    while name in taken:
        name += "_"
    return name
