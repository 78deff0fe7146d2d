"""Session, memory and artifact services for Google ADK. They share their storage with the TypeScript `coslate/adk`."""

from . import _release as _release
from ._artifacts import CoslateArtifactService
from ._memory import CoslateMemoryService
from ._sessions import CoslateSessionService
from ._workspaces import app_workspace, user_workspace

__all__ = ["CoslateArtifactService", "CoslateMemoryService", "CoslateSessionService", "app_workspace", "user_workspace"]
