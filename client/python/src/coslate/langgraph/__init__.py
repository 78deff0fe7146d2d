"""LangGraph on Coslate: a checkpointer, a store, and tools and fresh context for a graph's agents."""

from typing import TYPE_CHECKING, Any

from . import _release as _release
from ._agents import coslate_tools, fresh_context
from ._saver import CoslateSaver
from ._store import CoslateStore

if TYPE_CHECKING:
    from ._middleware import CoslateMiddleware

__all__ = ["CoslateMiddleware", "CoslateSaver", "CoslateStore", "coslate_tools", "fresh_context"]


def __getattr__(name: str) -> Any:
    """The rest works without the package `langchain`, so the middleware is loaded when it is asked for."""
    if name != "CoslateMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._middleware import CoslateMiddleware

    return CoslateMiddleware
