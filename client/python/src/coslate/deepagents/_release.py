"""Refuses a release of deepagents that the adapter does not work with. Import it before anything of deepagents'."""

from .._adapter import require

require("coslate.deepagents", "deepagents", "0.7.32", "0.8")
