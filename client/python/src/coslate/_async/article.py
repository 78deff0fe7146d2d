"""The built-in workflow: an outline of sections, each with research, a draft and feedback."""

from collections.abc import Sequence

from .._wire import given
from ..records import Moved, Outline, Reading, SectionState, _parse
from .link import AsyncLink
from .text import AsyncText


class AsyncFeedback:
    """A section's threads of comments. The section's `get` reads them."""

    def __init__(self, link: AsyncLink, section: str) -> None:
        self._link = link
        self._section = section

    async def add(self, text: str, quote: str | None = None) -> str:
        """Starts a thread on a passage, or on the whole draft, and gives its id."""
        added = await self._link.call("feedback.add", section=self._section, text=text, **given(quote=quote))
        return str(added["thread"])

    async def reply(self, thread: str, text: str) -> None:
        await self._link.call("feedback.reply", section=self._section, thread=thread, text=text)

    async def resolve(self, thread: str) -> None:
        await self._link.call("feedback.resolve", section=self._section, thread=thread)

    async def reopen(self, thread: str) -> None:
        await self._link.call("feedback.resolve", section=self._section, thread=thread, resolved=False)


class AsyncSection:
    def __init__(self, link: AsyncLink, id: str) -> None:
        self._link = link
        self.id = id
        self.draft = AsyncText(link, {"section": id})
        self.feedback = AsyncFeedback(link, id)

    async def get(self) -> SectionState:
        return _parse(SectionState, await self._link.call("section.get", section=self.id))

    async def update(
        self,
        *,
        title: str | None = None,
        description: str | None = None,
        level: int | None = None,
        plan: Sequence[str] | None = None,
        before: str | None = None,
        after: str | None = None,
    ) -> None:
        fields = given(title=title, description=description, level=level, plan=plan, before=before, after=after)
        await self._link.call("section.update", section=self.id, **fields)

    async def remove(self) -> None:
        await self._link.call("section.remove", section=self.id)

    async def send(self, event: str) -> Moved:
        """One of `research`, `draft`, `submit`, `request_changes` and `reopen`."""
        return _parse(Moved, await self._link.call("section.send", section=self.id, event=event))

    async def approve(self, read: SectionState | Reading) -> Moved:
        """Approves the draft that you read. If it has changed since, this is refused."""
        draft = read.draft if isinstance(read, SectionState) else read.text
        return _parse(Moved, await self._link.call("section.send", section=self.id, event="approve", draft=draft))

    async def add_snippet(self, source: str, content: str) -> str:
        return str((await self._link.call("snippet.add", section=self.id, source=source, content=content))["id"])


class AsyncArticle:
    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def get(self) -> Outline:
        return _parse(Outline, await self._link.call("article.get"))

    async def set_topic(self, topic: str) -> None:
        await self._link.call("article.setTopic", topic=topic)

    async def send(self, event: str) -> Moved:
        """`plan`, then `write`."""
        return _parse(Moved, await self._link.call("article.send", event=event))

    def section(self, id: str) -> AsyncSection:
        return AsyncSection(self._link, id)

    async def add(
        self,
        title: str,
        *,
        id: str | None = None,
        description: str | None = None,
        level: int | None = None,
        plan: Sequence[str] | None = None,
        before: str | None = None,
        after: str | None = None,
    ) -> AsyncSection:
        """If its id exists already, this gives that section unchanged."""
        fields = given(id=id, description=description, level=level, plan=plan, before=before, after=after)
        return self.section((await self._link.call("section.add", title=title, **fields))["id"])

    async def import_markdown(self, markdown: str) -> Sequence[AsyncSection]:
        added = await self._link.call("article.import", markdown=markdown)
        return tuple(self.section(id) for id in added["sections"])

    async def to_markdown(self) -> str:
        return str((await self._link.call("article.export"))["markdown"])
