"""The built-in extractor: rules that find names and facts in a drawer, with no model."""

from memcastle.graph.builtin.extractor import extract, extract_each

__all__ = ["extract", "extract_each"]
