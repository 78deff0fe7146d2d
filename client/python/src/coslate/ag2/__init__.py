"""Classic AutoGen (`from autogen import ConversableAgent`). For `autogen_agentchat`, see `coslate.autogen`."""

from . import _release as _release
from ._attachment import attach

__all__ = ["attach"]
