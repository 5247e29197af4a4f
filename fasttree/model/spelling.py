"""How the training file wrote its values. It travels with the model."""

from dataclasses import dataclass

from fasttree.errors import InputError

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True, slots=True)
class Spelling:
    """The mark and the order settle a later file only where its own cells leave them open."""

    decimal: str | None = None
    date_order: str | None = None
    missing_values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"date_order must be dmy, mdy or ymd, not {self.date_order!r}")
        markers = self.missing_values
        if not isinstance(markers, list | tuple) or not all(isinstance(m, str) for m in markers):
            raise InputError(f"missing_values must be a list of texts, not {markers!r}")
        object.__setattr__(self, "missing_values", tuple(markers))
