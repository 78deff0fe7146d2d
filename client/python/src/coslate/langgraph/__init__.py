"""LangGraph on Coslate: a checkpointer, a store, and tools and fresh context for a graph's agents."""

from . import _release as _release
from ._saver import CoslateSaver

__all__ = ["CoslateSaver"]
