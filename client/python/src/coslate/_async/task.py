"""One task of the board, and one that this client has taken."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._json import FrozenDict
from .._tasks import Background
from .._wire import camel_case, given, milliseconds
from ..errors import ClaimLostError, CoslateError
from ..records import TaskComment, TaskInfo, _parse, _parse_all
from .link import POLL_SECONDS, AsyncLink, _Linked
from .signal import AsyncSignal
from .workflow import AsyncClaim

# A task that ends sooner costs no request for watching its claim.
QUIET_SECONDS = 0.05


class AsyncTaskComments(_Linked):
    """The comments on a task."""

    async def get(self) -> Sequence[TaskComment]:
        """All of them, oldest first, with the notes of hand-overs and the changes that reviewers requested."""
        return _parse_all(TaskComment, (await self._call("task.get"))["comments"])

    async def add(self, text: str) -> None:
        """Adds a comment."""
        await self._call("task.comment", text=text)


class AsyncTask(TaskInfo):
    """A task with its moves. Its fields are as of the last request that was made through it, and `load` asks anew."""

    def __init__(self, link: AsyncLink, task: Mapping[str, Any]) -> None:
        self._link = link
        self._show(task)
        self.comments = AsyncTaskComments(link, id=self.id)

    async def load(self) -> None:
        """Reads it again, with its whole input and result."""
        await self._send("task.get")

    async def approve(self, text: str | None = None) -> None:
        """Accepts the result that it shows, so the task is done. That is refused if there is a newer one."""
        await self._review("task.approve", text)

    async def request_changes(self, text: str) -> None:
        """Sends it back from review. Its next worker finds the text in `note`. A newer result makes this fail."""
        await self._review("task.requestChanges", text)

    async def _review(self, operation: str, text: str | None) -> None:
        read = self.finished_at if self.status == "review" else None
        await self._send(operation, **given(text=text, finishedAt=read))

    async def retry(self) -> None:
        """Makes a failed or cancelled task ready again, with all its attempts."""
        await self._send("task.retry")

    async def cancel(self, reason: str | None = None) -> None:
        """Cancels it. Its holder loses the claim, and the tasks that come after it stay blocked."""
        await self._send("task.cancel", **given(reason=reason))

    async def update(self, **changes: Any) -> None:
        """Replaces fields that `tasks.add` takes, unless it is done. None takes away an `assignee` or a `review`."""
        await self._send("task.update", **camel_case(changes))

    async def _send(self, operation: str, /, **input: Any) -> None:
        self._show((await self._link.call(operation, **{**input, "id": self.id}))["task"])

    def _show(self, task: Mapping[str, Any]) -> None:
        """Most answers leave out large content, so what was fetched earlier stays while it is the same."""
        shown = vars(self)
        before = shown.get("large") or {}
        kept = {name: shown[name] for name, held in task.get("large", {}).items() if before.get(name) == held}
        shown.update(vars(_parse(TaskInfo, {**kept, **task})))


class AsyncTakenTask(AsyncTask):
    """A task that you hold. Its claim is renewed until `finish`, `fail`, `release` or `hand_over` ends it.

    Those raise `ClaimLostError` once the claim is lost. Leaving a `with` block gives the task back if you still hold
    it, and if the block raised, counts that as an attempt.
    """

    def __init__(
        self, link: AsyncLink, task: Mapping[str, Any], claim: AsyncClaim, results: Mapping[str, Any], held: set[Any]
    ) -> None:
        super().__init__(link, task)
        self.claim = claim
        """Pass its `fence` to the client's `fenced`, so that other requests are refused once the task is lost."""
        self.results: Mapping[str, Any] = FrozenDict(results)
        """The results of the tasks that it comes after, by id. One that gave none is missing."""
        self.signal = AsyncSignal()
        """Aborts when the task is no longer yours: its claim is lost, it is cancelled, or you have ended the work."""
        self._held = held
        self._moving = False
        self._moved = False
        held.add(self)
        self._keeper = Background(self._keep)

    # Two takes of one task are two claims.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    async def __aenter__(self) -> "AsyncTakenTask":
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception) and not self.signal.aborted:
            with suppress(CoslateError):
                await self.fail(error, retry=True)
        await self._give_back()

    async def finish(self, result: Any = None) -> None:
        """Stores the result, which is any JSON. The task is then done, or waits for its review."""
        await self._move("task.finish", given(result=result))

    async def fail(self, reason: str | BaseException, *, retry: bool = False) -> None:
        """Gives it up, so that it has failed. With `retry`, it is ready again if it has attempts left."""
        await self._move("task.fail", {"reason": describe(reason), "retry": retry})

    async def release(self) -> None:
        """Gives it back for any worker to take. That does not count as an attempt."""
        await self._move("task.release", {})

    async def hand_over(self, member: str, note: str | None = None) -> None:
        """Assigns it to another member, who finds the text in `note`. That does not count as an attempt."""
        await self._move("task.handOver", given(to=member, note=note))

    async def _move(self, operation: str, input: Mapping[str, Any]) -> None:
        # The move is worth trying for as long as the claim may hold, such as through a restart of the server.
        within = max(self.claim._seconds_left(), self._link.transport.retry_for, 1)
        self._moving = True
        try:
            answer = await self._link.send(
                operation, {"id": self.id, "fence": self.claim.fence, **input}, within=within
            )
        except ClaimLostError as error:
            self._end(error)
            raise
        else:
            self._show({**given(result=input.get("result")), **answer["task"]})
            self._moved = True
            self._end(self._lost(f"the task is now {self.status}"))
        finally:
            self._moving = False

    async def _give_back(self) -> None:
        """Like `release`, but it never raises."""
        if not self.signal.aborted:
            self._end(self._lost("it was released"))
            await self.claim._release()

    def _lost(self, why: str) -> ClaimLostError:
        return ClaimLostError(f"The claim on task {self.id!r} is lost: {why}. Stop that work.")

    def _end(self, reason: CoslateError) -> None:
        self.claim._ended = True
        self._held.discard(self)
        self.signal._abort(reason)

    async def _keep(self) -> None:
        """Renews the claim, and between renewals waits at the server for its end."""
        why = "it could not be renewed"
        try:
            while not await self.signal.wait(min(QUIET_SECONDS, max(0, self.claim._seconds_to_renewal()))):
                if await self.signal._unless_aborted(self._has_ended):
                    why = "the task was cancelled, or the server ended the claim"
                    break
                if self.claim._seconds_to_renewal() <= 0:
                    await self.claim._renew()
                if not self.claim.held:
                    break
            # The end may be that of this client's own move, whose answer then says so.
            while self._moving and not await self.signal.wait(QUIET_SECONDS):
                pass
        finally:
            ours = not self.signal.aborted
            self._end(self._lost(why))
            if ours:
                await self.claim._release()

    async def _has_ended(self) -> bool:
        seconds = min(POLL_SECONDS, self.claim._seconds_to_renewal())
        if seconds <= 0:
            return False
        due = time.monotonic() + seconds
        input = {"fence": self.claim.fence, "timeoutMs": milliseconds(seconds)}
        with suppress(CoslateError):
            return bool((await self._link.send("task.wait", input, guarded=False, within=seconds))["due"])
        await self.signal.wait(max(0, due - time.monotonic()))
        return False


def describe(reason: str | BaseException) -> str:
    if not isinstance(reason, BaseException):
        return reason
    text = f"{type(reason).__name__}: {reason}" if str(reason) else type(reason).__name__
    # The server cuts it shorter still. This keeps the request itself from being refused.
    return text[:10_000].encode(errors="replace").decode()
