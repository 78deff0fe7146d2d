"""The built-in workflow: an outline of sections, each with research, a draft and feedback."""

from collections.abc import Sequence

from .._wire import given
from ..records import Moved, Outline, Reading, SectionState, _parse
from .annotations import AsyncFeedback, AsyncSuggestions
from .link import AsyncLink, _Linked
from .text import AsyncText


class AsyncSection(_Linked):
    """One section of the article. `draft` is its text, and `feedback` the comments on it."""

    def __init__(self, link: AsyncLink, id: str) -> None:
        super().__init__(link, section=id)
        self.id = id
        self.draft = AsyncText(link, section=id)
        self.feedback = AsyncFeedback(self, "section.get", "feedback")
        self.suggestions = AsyncSuggestions(self, "section.get")

    async def get(self) -> SectionState:
        """Reads its heading, status, draft, research, comments and versions, at one revision."""
        return _parse(SectionState, await self._call("section.get"))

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
        """Changes the fields that are given. `before` or `after`, another section's id, moves it there."""
        fields = given(title=title, description=description, level=level, plan=plan, before=before, after=after)
        await self._call("section.update", **fields)

    async def remove(self) -> None:
        """Takes it out of the outline."""
        await self._call("section.remove")

    async def restore(self) -> None:
        """Undoes its removal."""
        await self._call("section.restore")

    async def send(self, event: str) -> Moved:
        """Moves it through its workflow with `research`, `draft`, `submit`, `request_changes` or `reopen`."""
        return _parse(Moved, await self._call("section.send", event=event))

    async def approve(self, read: SectionState | Reading) -> Moved:
        """Approves the draft that you read. If it has changed since, this is refused."""
        draft = read.draft if isinstance(read, SectionState) else read.text
        return _parse(Moved, await self._call("section.send", event="approve", draft=draft))

    async def fail(self, message: str, *, attempts: int = 1) -> None:
        """Records that work on it was given up. Workers skip it until it is retried or moves."""
        await self._call("section.fail", status=(await self.get()).status, message=message, attempts=attempts)

    async def retry(self) -> None:
        """Clears its failure, so that workers take it again."""
        await self._call("section.retry")

    async def delete_versions(self, *, keep: int) -> int:
        """Deletes all but the `keep` newest versions and the approved one, and gives their number."""
        return int((await self._call("section.deleteVersions", keep=keep))["deleted"])

    async def add_snippet(self, source: str, content: str) -> str:
        """Adds a passage to its research, with where that came from, and gives the passage's id."""
        return str((await self._call("snippet.add", source=source, content=content))["id"])


class AsyncArticle(_Linked):
    """The workspace's article: a topic and an outline of sections, each with a workflow of its own."""

    @property
    def preamble(self) -> AsyncText:
        """The text that stands before the first section."""
        return AsyncText(self._link, partition="shared", name="article/preamble")

    async def get(self) -> Outline:
        """Reads its topic, its status and its sections' headings, without their drafts."""
        return _parse(Outline, await self._call("article.get"))

    async def set_topic(self, topic: str) -> None:
        """Says what the article is about."""
        await self._call("article.setTopic", topic=topic)

    async def send(self, event: str) -> Moved:
        """Moves the article through its workflow with the event `plan`, and then `write`."""
        return _parse(Moved, await self._call("article.send", event=event))

    def section(self, id: str) -> AsyncSection:
        """The section with this id. This sends no request."""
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
        """Adds a section, by default at the end. If its id exists already, this gives that section unchanged."""
        fields = given(id=id, description=description, level=level, plan=plan, before=before, after=after)
        return self.section((await self._call("section.add", title=title, **fields))["id"])

    async def import_markdown(self, markdown: str, *, fallback_topic: str | None = None) -> Sequence[AsyncSection]:
        """Fills an empty article from Markdown, with a section for each heading, and gives the sections."""
        added = await self._call("article.import", markdown=markdown, **given(fallbackTopic=fallback_topic))
        return tuple(self.section(id) for id in added["sections"])

    async def delete_versions(self, *, keep: int) -> int:
        """Deletes all but each section's `keep` newest versions and approved one, and all of removed sections'."""
        return int((await self._call("section.deleteVersions", keep=keep))["deleted"])

    async def to_markdown(self) -> str:
        """The whole article as one Markdown text."""
        return str((await self._call("article.export"))["markdown"])
