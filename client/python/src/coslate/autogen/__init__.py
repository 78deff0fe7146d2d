"""AutoGen agents that remember, see current shared state, and keep their private work to themselves."""

from . import _release as _release
from ._agent import CoslateAgent
from ._context import CoslateContext
from ._memory import CoslateMemory
from ._tools import coslate_tools

__all__ = ["CoslateAgent", "CoslateContext", "CoslateMemory", "coslate_tools"]
