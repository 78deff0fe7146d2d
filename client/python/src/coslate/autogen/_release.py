"""Refuses a release of AutoGen that the adapter does not work with. Import it before anything of AutoGen's."""

from .._adapter import require

require(
    "coslate.autogen",
    "autogen-agentchat",
    "0.7",
    "0.8",
    hint='For "from autogen import ConversableAgent", which is classic AutoGen, use coslate.ag2.',
)
