"""The workspaces of ADK apps and their users. Each is made by the first write that needs it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from .._names import fingerprint, name_for
from .._sync import files
from .._sync.admin import Admin
from ..errors import NotFoundError

T = TypeVar("T")
THREADS = 32


def app_workspace(app: str) -> str:
    """The workspace that holds an app's `app:` state."""
    return f"adk-app.{name_for(app)}"


def user_prefix(app: str) -> str:
    return f"adk-user.{fingerprint(app)}."


def user_workspace(app: str, user: str) -> str:
    """The workspace that holds one user's sessions, `user:` state and memories in one app."""
    return user_prefix(app) + name_for(user)


class Workspaces:
    """Requests run in threads. ADK starts an event loop for each `Runner.run`, and a write must outlive its loop."""

    def __init__(self, admin: Admin) -> None:
        self.admin = admin
        self.pool = ThreadPoolExecutor(THREADS, "coslate-adk")

    async def run(self, job: Callable[..., T], /, *args: Any, **options: Any) -> T:
        return await asyncio.wrap_future(self.pool.submit(job, *args, **options))

    def call(self, name: str, operation: str, /, **input: Any) -> Any:
        return self.admin.workspace(name).call(operation, input)

    def if_there(self, name: str, operation: str, /, **input: Any) -> Any:
        """Gives an empty answer for a workspace or a session that does not exist."""
        try:
            return self.call(name, operation, **input)
        except NotFoundError:
            return {}

    def made(self, name: str, operation: str, /, **input: Any) -> Any:
        return self._in_made(name, lambda: self.call(name, operation, **input))

    def stage(self, name: str, content: bytes) -> str:
        return files.stage(self.admin.workspace(name)._link, "shared", content)

    def stage_in_made(self, name: str, content: bytes) -> str:
        return self._in_made(name, lambda: self.stage(name, content))

    def download(self, name: str, hash: str) -> bytes:
        return files.download(self.admin.workspace(name)._link, "shared", {"hash": hash})

    def _in_made(self, name: str, write: Callable[[], T]) -> T:
        with suppress(NotFoundError):
            return write()
        self.admin.create_workspace(name, exist_ok=True)
        return write()
