"""A session, tools and fresh context for the OpenAI Agents SDK. Each takes a `Client` or an `AsyncClient`."""

from . import _release as _release
from ._context import fresh_context
from ._session import CoslateSession
from ._tools import coslate_tools

__all__ = ["CoslateSession", "coslate_tools", "fresh_context"]
