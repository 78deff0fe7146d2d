"""Refuses a release of the SDK that the adapter does not work with. Import it before anything of the SDK's."""

from .._adapter import require

require("coslate.openai_agents", "openai-agents", "0.30", "1")
