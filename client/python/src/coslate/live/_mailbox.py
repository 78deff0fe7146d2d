"""A member's messages, as in shared/features/messages/mailbox.ts."""

from dataclasses import replace
from typing import Any

from ..records import Message
from ._catalog import is_count
from ._layout import Element, Elements, Registers, is_number
from ._session import Session
from ._store import Store

MESSAGES = "list:context/messages"


def _is_message(stored: Any) -> bool:
    """Any Yjs client of a team may write to its list."""
    return (
        isinstance(stored, dict)
        and "content" in stored
        and isinstance(stored.get("thread"), str)
        and stored["thread"] != ""
        and isinstance(stored.get("replyTo", ""), str)
        and is_number(stored.get("time"))
        and is_count(stored.get("revision"))
        and isinstance(to := stored.get("to", []), list)
        and all(isinstance(name, str) for name in to)
    )


class _Copies:
    """The messages in one partition, as unread and as read. A sender is the author of the list's item."""

    def __init__(self, store: Store, partition: str) -> None:
        self._store = store
        self._partition = partition
        self._elements: list[Element] = []
        self._opened = 0
        self._copies: list[tuple[Message, Message]] = []

    def get(self) -> list[tuple[Message, Message]]:
        elements = self._store.view(Elements, MESSAGES).get()
        if elements is not self._elements:
            self._elements, self._opened, self._copies = elements, 0, []
        for _, stored, client in elements[self._opened :]:
            if _is_message(stored):
                message = self._open(stored, self._store.authors.get(client, ""))
                self._copies.append((message, replace(message, read=True)))
        self._opened = len(elements)
        return self._copies

    def _open(self, stored: Any, sender: str) -> Message:
        scope, _, name = self._partition.partition("/")
        revision = int(stored["revision"])
        return Message(
            id=f"{sender}:{revision}",
            from_=sender,
            content=stored["content"],
            thread=stored["thread"],
            time=stored["time"],
            revision=revision,
            read=False,
            to=stored.get("to", []) if scope == "private" else None,
            team=name if scope == "team" else None,
            everyone=scope == "ledger",
            reply_to=stored.get("replyTo") or None,
        )


def messages(session: Session, *, sent: bool = False) -> list[Message]:
    """Those for this member, oldest first. With `sent`, its own too."""
    me, own = session.me()["name"], session.mirror("private").store
    marks = own.view(Registers, "map:context/marks").values()
    cleared_up_to = own.view(Registers, "value:context/cleared").values().get("")
    since = cleared_up_to if is_number(cleared_up_to) else 0
    found: dict[str, Message] = {}
    for name in sorted(session.mirrors.keys() - {"shared"}):
        for unread, read in session.mirrors[name].store.view(_Copies, name).get():
            for_me = unread.from_ != me or me in (unread.to or ())
            if unread.revision > (since or 0) and (for_me or sent) and marks.get(unread.id) != "cleared":
                found.setdefault(unread.id, unread if for_me and unread.id not in marks else read)
    return sorted(found.values(), key=lambda message: (message.revision, message.id))
