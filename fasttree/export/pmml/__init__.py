"""A tree as a PMML 4.4 document."""

from fasttree.export.pmml.document import to_pmml

__all__ = ["to_pmml"]
