"""What every adapter shares. It imports no framework, and each function takes a `Client` or an `AsyncClient`.

A function whose name starts with `a` is for asynchronous callers, and its twin is for synchronous ones.
"""

import asyncio
import copy
import json
import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any, TypeAlias

from ._async.client import AsyncClient
from ._sync.client import Client
from ._tasks import resolve
from .errors import CoslateError, InvalidInputError, UnavailableError, UnsupportedFrameworkError

AnyClient: TypeAlias = Client | AsyncClient
# What a framework's own history does not hold already.
PARTS = ("outline", "goals", "section", "documents", "state", "workflow", "tasks", "claims", "observations")
# The longest that a tool may wait for a change or a claim, with time to spare.
TOOL_SECONDS = 150


def _numbers(release: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", release)[0]))


def require(adapter: str, package: str, first: str, below: str, *, hint: str = "") -> None:
    """Raises unless a release of `package` from `first` and under `below` is installed. Use the extra's range."""
    try:
        found = metadata.version(package)
    except metadata.PackageNotFoundError:
        found = "none"
    if not _numbers(first) <= _numbers(found) < _numbers(below):
        needed = f"{package}>={first},<{below}"
        raise UnsupportedFrameworkError(
            f'{adapter} needs {needed}, and found {found}. Run: pip install "{needed}"' + (hint and f"\n{hint}"),
            details={"needed": needed, "found": found},
        )


def checked(client: AnyClient) -> AnyClient:
    """For a live replica, its `client`, since the replica's own handles return before a write is stored."""
    if not isinstance(client, Client | AsyncClient):
        raise InvalidInputError(f"Give a member's Client or AsyncClient, not {type(client).__name__}.")
    return getattr(client, "client", client)


@cache
def _spare_loop(_process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork copies no thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="coslate", daemon=True).start()
    return loop


def run(client: AnyClient, step: Callable[[Any], Any]) -> Any:
    """Gives the result of one call, such as `lambda me: me.recall("tides")`, to a synchronous caller."""
    if isinstance(client := checked(client), Client):
        return step(client)
    return asyncio.run_coroutine_threadsafe(arun(client, step), _spare_loop(os.getpid())).result()


async def arun(client: AnyClient, step: Callable[[Any], Any]) -> Any:
    """As `run`, without blocking the event loop."""
    if isinstance(client := checked(client), Client):
        return await asyncio.to_thread(step, client)
    return await resolve(step(client))


def fresh_context(client: AnyClient, *, parts: Sequence[str] = PARTS, max_tokens: int = 4000, **view: Any) -> str:
    """The workspace as it is now, for one prompt. The options are those of `context`; with no `parts` it is empty."""
    return _shown(run(client, lambda me: me.context(parts=parts, max_tokens=max_tokens, **view))) if parts else ""


async def afresh_context(
    client: AnyClient, *, parts: Sequence[str] = PARTS, max_tokens: int = 4000, **view: Any
) -> str:
    if not parts:
        return ""
    return _shown(await arun(client, lambda me: me.context(parts=parts, max_tokens=max_tokens, **view)))


def _shown(context: Any) -> str:
    if context.version is None:
        return str(context.text)
    return f'{context.text}\n\nTo rewrite or approve a text as it is shown here, pass the version "{context.version}".'


def _mcp(method: str, **params: Any) -> Callable[[Any], Any]:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return lambda me: me._link.send_mcp(request, TOOL_SECONDS)


def _result(answer: Mapping[str, Any]) -> Any:
    if "error" in answer:
        raise CoslateError(f"The server refused a request for its tools: {answer['error']['message']}")
    return answer["result"]


@dataclass(frozen=True)
class Reply:
    """A tool's answer. The model should read `text`, also if the tool refused the call: then `error` is set."""

    text: str
    data: Mapping[str, Any]
    error: CoslateError | None = None


def _reply(answer: Mapping[str, Any]) -> Reply:
    result = _result(answer)
    data = result.get("structuredContent", {})
    if not result.get("isError"):
        return Reply(json.dumps(data, ensure_ascii=False, separators=(",", ":")), data)
    text, fault = result["content"][0]["text"], data.get("error", {})
    return Reply(text, data, CoslateError(text, code=fault.get("code"), details=fault.get("details")))


class _Order:
    """Frameworks start a turn's calls all at once. They take effect in the order in which the model made them."""

    def __init__(self) -> None:
        self._locks: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}

    def lock(self) -> asyncio.Lock:
        for loop in [loop for loop in list(self._locks) if loop.is_closed()]:
            self._locks.pop(loop, None)
        return self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())


class ServerTool:
    """One of the tools that the server has over MCP. A call raises only if it got no answer from the tool."""

    def __init__(self, client: AnyClient, definition: Mapping[str, Any], order: _Order) -> None:
        self.name: str = definition["name"]
        self.description: str = definition["description"]
        self.read_only: bool = definition["annotations"]["readOnlyHint"]
        self._parameters = definition["inputSchema"]
        self._client = client
        self._order = order

    @property
    def parameters(self) -> dict[str, Any]:
        """The JSON Schema of its arguments, as a copy that a framework may change."""
        return dict(copy.deepcopy(self._parameters))

    def call(self, arguments: Mapping[str, Any]) -> Reply:
        try:
            return _reply(run(self._client, _mcp("tools/call", name=self.name, arguments=arguments)))
        except UnavailableError as error:
            raise self._unsure(error) from error

    async def acall(self, arguments: Mapping[str, Any]) -> Reply:
        async with self._order.lock():
            try:
                return _reply(await arun(self._client, _mcp("tools/call", name=self.name, arguments=arguments)))
            except UnavailableError as error:
                raise self._unsure(error) from error

    def _unsure(self, error: UnavailableError) -> UnavailableError:
        advice = "" if self.read_only else ' The write may have been made: "read" before you repeat it.'
        return UnavailableError(f"{error}{advice}")


def server_tools(client: AnyClient, only: Sequence[str] | None = None) -> list[ServerTool]:
    """The tools that act as the client's member. `only` picks some by name."""
    return _picked(client, run(client, _mcp("tools/list")), only)


async def aserver_tools(client: AnyClient, only: Sequence[str] | None = None) -> list[ServerTool]:
    return _picked(client, await arun(client, _mcp("tools/list")), only)


def _picked(client: AnyClient, answer: Mapping[str, Any], only: Sequence[str] | None) -> list[ServerTool]:
    definitions = _result(answer)["tools"]
    names = [definition["name"] for definition in definitions]
    only = [only] if isinstance(only, str) else only
    if unknown := [name for name in only or () if name not in names]:
        raise InvalidInputError(f"There is no tool {unknown[0]!r}. The tools are: {', '.join(names)}.")
    order = _Order()
    return [ServerTool(client, one, order) for one in definitions if only is None or one["name"] in only]
