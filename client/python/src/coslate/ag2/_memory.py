"""What an attached agent says and hears, in its member's conversation."""

from collections import Counter
from collections.abc import Sequence

from .._adapter import AnyClient, run
from .._async.transcript import AsyncTranscript, check_speaker
from .._sync.client import Client
from .._sync.transcript import Transcript
from ._messages import (
    Message,
    aloud,
    calls_of,
    from_stored,
    key_of,
    results_of,
    spoken,
    stored_calls,
    stored_results,
    stored_speech,
)


class Memory:
    def __init__(self, client: AnyClient, name: str, thread: str, last: int | None, inbox: bool) -> None:
        self._client = client
        self._name = name
        self._thread = thread
        self._last = last
        self._inbox = inbox
        self._transcript = Transcript(client, thread) if isinstance(client, Client) else AsyncTranscript(client, thread)
        # For each partner, whether the latest call in that chat was this agent's own, so that results are meant for it.
        self._asking: dict[str | None, bool] = {}
        # While a program replays a chat, what was stored before.
        self._before: list[str] | None = None

    def add(self, message: Message, partner: str | None, *, own: bool) -> None:
        """Stores a new message. A replay ends by sending its last message again, and that one is stored once."""
        stored = self._stored(message, partner, own)
        keys = [key_of(one) for one in stored]
        if not (keys and self._before and self._before[-len(keys) :] == keys):
            self._append(stored)
        self._before = None

    def add_replayed(self, message: Message, partner: str | None, *, own: bool) -> None:
        """Stores a message of a history that the program brought, unless it is there already."""
        before = self._known()
        self._append([one for one in self._stored(message, partner, own) if key_of(one) not in before])

    def add_history(self, messages: Sequence[Message], partner: str | None, *, ends_anew: bool) -> None:
        """Stores what is new in a list of messages. With `ends_anew`, the last may repeat an old one's words."""
        self._before = None
        known = self._known()
        # Each stored message stands for one in the list, so words that are said once more are new.
        unmatched = Counter(known)
        for at, message in enumerate(messages, 1):
            own = message.get("role") == "assistant" and message.get("name", self._name) == self._name
            stored = self._stored(message, partner, own)
            keys = [key_of(one) for one in stored]
            if ends_anew and at == len(messages) and known[-len(keys) :] != keys:
                unmatched.clear()
            self._append([one for one, key in zip(stored, keys, strict=True) if unmatched[key] <= 0])
            unmatched.subtract(keys)
        self._before = None

    def recall(self, latest: Message | None, partner: str | None) -> list[Message]:
        """The conversation for a prompt. It ends with the `latest` message if another agent spoke that."""
        if self._inbox:
            run(self._client, lambda me: me.conversation(self._thread).receive())
        stored = list(run(self._client, lambda _: self._transcript.get(last=self._last, compacted=True)))
        check_speaker(self._name, self._thread, stored)
        if not latest or latest.get("role", "user") != "user" or calls_of(latest) or results_of(latest):
            return from_stored(stored)
        # The framework looks for the end of the chat in the last message, so mail must not come after it.
        copies = self._stored(latest, partner, own=False)
        keys = [key_of(one) for one in copies]
        if (at := next((at for at in reversed(range(len(stored))) if key_of(stored[at]) in keys), None)) is not None:
            del stored[at]
        if isinstance(latest.get("content"), list):
            latest = {**latest, "content": copies[0]["content"]}
        return [*from_stored(stored), latest]

    def _known(self) -> list[str]:
        if self._before is None:
            self._before = [key_of(one) for one in run(self._client, lambda _: self._transcript.get())]
        return self._before

    def _append(self, stored: Sequence[Message]) -> None:
        if stored:
            run(self._client, lambda _: self._transcript.append(*stored))

    def _stored(self, message: Message, partner: str | None, own: bool) -> list[Message]:
        speaker = self._name if own else message.get("name", partner)
        if calls_of(message):
            self._asking[partner] = own
            return (
                [stored_calls(message, self._name)] if own else stored_speech(aloud(message) or None, "user", speaker)
            )
        said = stored_speech(spoken(message), "assistant" if own else "user", speaker)
        return [*self._own_results(stored_results(message), partner), *said]

    def _own_results(self, results: list[Message], partner: str | None) -> list[Message]:
        if not results or partner in self._asking:
            return results if self._asking.get(partner) else []
        # An agent that was made anew has not seen the call, but its thread may be waiting for the result.
        waiting = {call["id"] for call in run(self._client, lambda me: me.conversation(self._thread).pending())}
        return [one for one in results if one["tool_call_id"] in waiting]
