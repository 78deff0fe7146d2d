"""Session and memory services for Google ADK. They share their storage with the TypeScript `coslate/adk`."""

from . import _release as _release
from ._memory import CoslateMemoryService
from ._sessions import CoslateSessionService
from ._workspaces import app_workspace, user_workspace

__all__ = ["CoslateMemoryService", "CoslateSessionService", "app_workspace", "user_workspace"]
