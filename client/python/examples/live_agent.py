"""An agent that never polls: it hears each message, and streams its answer into a document that everyone can watch.

Run it with COSLATE_URL and COSLATE_TOKEN set, and send its member a message.
"""

import asyncio
from collections.abc import AsyncIterator

from coslate.live import AsyncReplica


async def model(question: object) -> AsyncIterator[str]:
    """Put your model's stream of tokens here."""
    for word in f"You asked: {question}".split():
        yield f"{word} "


async def serve(me: AsyncReplica) -> None:
    while True:
        me.presence.set(status="idle", task=None)
        # Unlike a subscription, this also finds the messages that came while the agent was not running.
        message, *_ = await me.wait_for(lambda: me.inbox.get(unread=True))
        me.presence.set(status="answering", task=message.id)
        answer = me.shared.document(f"answers/{message.revision}.md")
        await answer.stream(model(message.content))
        await me.reply(message, f"See {answer.path}")
        await me.inbox.mark_read([message.id])


async def main() -> None:
    async with AsyncReplica() as me:
        await serve(me)


if __name__ == "__main__":
    asyncio.run(main())
