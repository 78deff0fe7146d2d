"""Refuses a release of LangGraph that the adapter does not work with. Import it before anything of LangGraph's."""

from .._adapter import require

require("coslate.langgraph", "langgraph", "1.0", "2")
require("coslate.langgraph", "langgraph-checkpoint", "4.4.2", "5")
