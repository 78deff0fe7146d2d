"""Writes `coslate/_sync` from `coslate/_async` at each build, so that both clients have one source."""

import re
import shutil
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

RULES = [
    (r"\basync (def|with|for)\b", r"\1"),
    (r"\bawait ", ""),
    (r"\bAsync(?=[A-Z])", ""),
    (r"\b__a(enter|exit)__\b", r"__\1__"),
    (r"\basynccontextmanager\b", "contextmanager"),
    (r"\.a(read|close|iter_bytes)\(", r".\1("),
    (r"(?<=\.\.)_tasks\b", "_threads"),
]


def without_async(source: str) -> str:
    for pattern, replacement in RULES:
        source = re.sub(pattern, replacement, source)
    return source


class SyncClient(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        package = Path(self.root, "src", "coslate")
        shutil.rmtree(package / "_sync", ignore_errors=True)
        (package / "_sync").mkdir()
        for source in (package / "_async").glob("*.py"):
            text = f"# Generated from _async/{source.name}. Edit that.\n{without_async(source.read_text('utf-8'))}"
            (package / "_sync" / source.name).write_text(text, "utf-8")
