"""What an agent has seen of a file, which is the base that its next write is merged against."""

import re
import threading
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from deepagents.backends.utils import EMPTY_CONTENT_WARNING, validate_path
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.config import get_config

# How many views are kept for callers other than a model. One that is dropped only means reading the file again.
KEPT_VIEWS = 1000
# The line that `read_file` puts over its text. A line that was cut short has further fields, and does not count.
HEADER = re.compile(r"^@@ lines (\d+)-(\d+) of (\d+)(?: \| next offset \d+)?(?: \| truncated due to size)? @@\n", re.M)


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


class View:
    """Holds only lines that the agent was shown or wrote. So a merge keeps any other line, as someone else's."""

    def __init__(self) -> None:
        self._whole: str | None = None
        self._pages: dict[int, str] = {}
        self._start: int | None = None

    def read(self, first: int, lines: Sequence[str], total: int) -> None:
        """`first` counts from 0. Pages take the place of the last whole reading once they are whole themselves."""
        self._pages = {at: line for at, line in self._pages.items() if at < total} | dict(enumerate(lines, first))
        if len(self._pages) == total:
            self.saw(self._joined())

    def saw(self, text: str) -> None:
        """The whole file."""
        self._whole = "".join(f"{line}\n" for line in lines_of(text))
        self._pages, self._start = {}, None

    def wrote(self, text: str) -> None:
        """A new version of an excerpt is still an excerpt."""
        start = self.excerpt_start()
        self.saw(text)
        self._start = start

    def edited(self, old: str, new: str, everywhere: bool) -> None:
        if self._whole is not None and (everywhere or self._whole.count(old) == 1):
            self._whole = self._whole.replace(old, new)

    def forget(self) -> None:
        self.saw("")

    def base(self) -> str:
        """It is empty, or ends in a line break: a model is not shown whether a file has one at its end."""
        return self._whole or self._joined()

    def excerpt_start(self) -> int | None:
        """The first line that was read, if only some were."""
        return self._start if self._whole else min(self._pages, default=None)

    def _joined(self) -> str:
        return "".join(f"{self._pages[at]}\n" for at in sorted(self._pages))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _configurable() -> Mapping[str, Any]:
    try:
        return get_config().get("configurable", {})
    except RuntimeError:
        return {}


def _state(channel: str) -> Any:
    """One key of the state of the graph whose node is running, if any. deepagents' own backend reads it this way."""
    try:
        return _configurable()["__pregel_read"](channel, False)
    except KeyError:
        return None


def _path_of(call: Mapping[str, Any]) -> str:
    try:
        return str(validate_path(str(call["args"].get("file_path", ""))))
    except ValueError:
        return ""


def _replay(view: View, call: Mapping[str, Any], result: ToolMessage) -> None:
    name, args, text = call["name"], call["args"], result.text
    if result.status == "error":
        if name == "read_file" and text.endswith("' not found"):
            view.forget()
    elif name == "write_file":
        view.wrote(with_lf(args["content"]))
    elif name == "edit_file":
        view.edited(with_lf(args["old_string"]), with_lf(args["new_string"]), args.get("replace_all") is True)
    elif name == "delete" or text == EMPTY_CONTENT_WARNING:
        view.forget()
    elif name == "read_file" and (header := HEADER.search(text)):
        first, last, total = map(int, header.groups())
        lines = text[header.end() :].split("\n")
        if len(lines) == last - first + 1:
            view.read(first - 1, lines, total)


def view_of_model(path: str, content: str) -> View | None:
    """If this write is a model's `write_file`, the file as that model's own conversation shows it.

    The conversation is the one record that is exact for each subagent and each branch of a thread, after a restart,
    and where a result was cut short or summarised away.
    """
    messages = _state("messages")
    if not isinstance(messages, list):
        return None
    turns = [at for at, message in enumerate(messages) if isinstance(message, AIMessage)]
    # Under a CompositeBackend, the model's path has the route in front.
    paths = {
        _path_of(call)
        for call in (messages[turns[-1]].tool_calls if turns else ())
        if call["name"] == "write_file" and call["args"].get("content") == content and _path_of(call).endswith(path)
    }
    if not paths:
        return None
    view = View()
    if len(paths) > 1:
        return view
    [written] = paths
    calls: dict[str | None, Mapping[str, Any]] = {}
    for message in messages[(_state("_summarization_event") or {}).get("cutoff_index", 0) : turns[-1]]:
        if isinstance(message, AIMessage):
            calls = {call["id"]: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)):
            named = _path_of(call)
            if named == written or (call["name"] == "delete" and written.startswith(f"{named.rstrip('/')}/")):
                _replay(view, call, message)
    return view


class Views:
    """For code that calls the backend itself. Each run of a node or a tool has its own, as others run beside it."""

    def __init__(self) -> None:
        self._views: OrderedDict[tuple[Hashable, str], View] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, path: str) -> View:
        config = _configurable()
        key = (config.get("thread_id"), config.get("checkpoint_ns")), path
        with self._lock:
            view = self._views[key] = self._views.pop(key, View())
            if len(self._views) > KEPT_VIEWS:
                self._views.popitem(last=False)
        return view
