"""The board of tasks as the ledger holds it, as in shared/features/tasks/view.ts. Only the server writes there."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

from .._json import freeze
from .._wire import given
from ..errors import InvalidInputError
from ..records import TaskStatus
from ._catalog import Catalog
from ._layout import Registers
from ._session import Session

SPECS, PROGRESS = "map:tasks", "map:taskProgress"
STATUSES: Sequence[str] = get_args(TaskStatus)
_FINISHED = ("done", "failed", "cancelled")
_UNTOUCHED = {"stage": "ready", "attempts": 0, "moves": []}
_DEFAULT_ATTEMPTS = 3


def _quote(text: str, longest: int = 80) -> str:
    return json.dumps(f"{text[:longest]}…" if len(text) > longest else text, ensure_ascii=False)


def _several(given: str | Sequence[str] | None) -> Sequence[str]:
    return [given] if isinstance(given, str) else given or []


class Board:
    """One reading. Make it anew after a change."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._ledger = session.mirror("ledger").store
        self.specs = self._ledger.view(Registers, SPECS).values()
        self._progress = self._ledger.view(Registers, PROGRESS).values()

    def progress(self, id: str) -> Mapping[str, Any]:
        return self._progress.get(id) or _UNTOUCHED

    def status(self, id: str) -> str:
        stage = str(self.progress(id)["stage"])
        if stage != "ready":
            return stage
        return (
            "blocked"
            if any(self.progress(one)["stage"] != "done" for one in self.specs[id].get("after", ()))
            else stage
        )

    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys(STATUSES, 0)
        for id in self.specs:
            counts[self.status(id)] += 1
        return {**counts, "archived": self._ledger.view(Registers, "value:archivedTasks").values().get("", 0)}

    def select(
        self,
        status: str | Sequence[str] | None = None,
        labels: Sequence[str] | None = None,
        assignee: str | None = None,
        holder: str | None = None,
        text: str | None = None,
    ) -> list[str]:
        """The ids that fit every condition, the highest priority and then the oldest first."""
        statuses, labels = _several(status), _several(labels)
        if unknown := [one for one in statuses if one not in STATUSES]:
            raise InvalidInputError(f"There is no status {unknown[0]!r}. Give one of {', '.join(STATUSES)}.")
        return self.ranked(
            [
                id
                for id, spec in self.specs.items()
                if (status is None or self.status(id) in statuses)
                and (not labels or any(label in spec.get("labels", ()) for label in labels))
                and (assignee is None or assignee == spec.get("assignee"))
                and (holder is None or holder == self.progress(id).get("holder", {}).get("member"))
                and (text is None or self._mentions(id, text.lower()))
            ]
        )

    def ranked(self, ids: list[str]) -> list[str]:
        specs = self.specs
        return sorted(ids, key=lambda id: (-specs[id].get("priority", 0), specs[id]["revision"], specs[id]["place"]))

    def _mentions(self, id: str, text: str) -> bool:
        result = self.progress(id).get("result", {}).get("value")
        if not isinstance(result, str):
            result = "" if result is None else json.dumps(result, ensure_ascii=False, separators=(",", ":"))
        spec = self.specs[id]
        return any(text in field.lower() for field in (id, spec["title"], spec.get("description", ""), result))

    def info(self, id: str) -> Mapping[str, Any]:
        """The task as the server would list it."""
        spec, progress, status = self.specs[id], self.progress(id), self.status(id)
        after = spec.get("after", [])
        waits = [one for one in after if status == "blocked" and one in self.specs and self.status(one) != "done"]
        contents = given(input=spec.get("input"), result=progress.get("result"))
        comments = self._ledger.view(Registers, "map:taskComments").values()
        info: Mapping[str, Any] = freeze(
            {
                "id": id,
                "title": spec["title"],
                "description": spec.get("description", ""),
                "status": status,
                "after": after,
                "blockedBy": [{"id": one, "status": self.status(one)} for one in waits],
                "priority": spec.get("priority", 0),
                "labels": spec.get("labels", []),
                "attempts": progress["attempts"],
                "maxAttempts": spec.get("maxAttempts", _DEFAULT_ATTEMPTS),
                "documents": [self._path_of(link) for link in spec.get("documents", ())],
                "commentCount": progress.get("comments", 0),
                "moves": progress["moves"],
                "createdBy": spec["by"],
                "time": spec["time"],
                "archived": False,
                **{name: content["value"] for name, content in contents.items() if "value" in content},
                **given(
                    reason=self._why_blocked(id, waits) if status == "blocked" else progress.get("reason"),
                    large={name: content for name, content in contents.items() if "hash" in content} or None,
                    note=comments.get(f"{progress.get('note')} {id}"),
                    **{name: spec.get(name) for name in ("assignee", "review")},
                    **{name: progress.get(name) for name in ("holder", "worker", "takenAt", "finishedAt")},
                ),
            }
        )
        return info

    def _path_of(self, link: Mapping[str, str]) -> str:
        catalog = Catalog.of(self._session.mirror("shared").store, "shared")
        return catalog.path_of(link["document"]) if link["document"] in catalog.facts else link["path"]

    @cached_property
    def _causes(self) -> dict[str, str]:
        """For each task, the nearest failed or cancelled one that it waits for, directly or through others."""
        dead = [id for stage in _FINISHED[1:] for id in self.select(stage)]
        dependents: dict[str, list[str]] = {}
        for id, spec in self.specs.items() if dead else ():
            for before in () if self.progress(id)["stage"] in _FINISHED else spec.get("after", ()):
                dependents.setdefault(before, []).append(id)
        causes, waiting = {id: id for id in dead}, deque(dead)
        while waiting:
            id = waiting.popleft()
            for next in dependents.get(id, ()):
                if next not in causes:
                    causes[next] = causes[id]
                    waiting.append(next)
        return causes

    def _why_blocked(self, id: str, waits: Sequence[str]) -> str:
        more = f" and {len(waits) - 5} more" if len(waits) > 5 else ""
        reason = f"It waits for {', '.join(map(_quote, waits[:5]))}{more}."
        if (cause := self._causes.get(id)) is None:
            return reason
        why = self.progress(cause).get("reason")
        fate = "has failed" if self.status(cause) == "failed" else "was cancelled"
        fate += f" ({_quote(why, 200)})" if why else ""
        return (
            f"{reason} It cannot start, since {_quote(cause)} {fate}. Retry that task, or update what comes after it."
        )
