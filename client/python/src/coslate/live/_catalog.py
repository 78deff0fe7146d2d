"""The documents of a partition by id and by path, as in shared/features/documents/catalog.ts."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..errors import AlreadyExistsError, CoslateError, NotFoundError
from ..records import Deletion, DocumentEntry
from ._content import content_of, has_content
from ._encoding import NESTED
from ._layout import Registers, is_number
from ._outbox import UnsavedWrite, with_unsaved
from ._paths import (
    bad_path,
    by_code_unit,
    escaped_path,
    fold_path,
    folders_of,
    has_foreign_mark,
    marked_path,
    path_problem,
)
from ._store import Store

CREATED, PATHS, DELETED, FILES = FACT_ROOTS = tuple(
    f"map:@documents/{fact}" for fact in ("created", "paths", "deleted", "files")
)
_ENDING = re.compile(r"//~(b?)[1-9][0-9]*\Z")
_ARTICLE_TEXT = re.compile(r"article/(?:preamble|[^/]+/draft)")


class Facts(NamedTuple):
    path: str
    """The one that it has unless that collides with another, or that it had when it was deleted."""
    rank: int
    """Where several wish for one path, the highest gets it. From 2 on, it stays a document when it is emptied."""
    file: Mapping[str, Any] | None
    deletion: Mapping[str, Any] | None


def _shaped(value: Any, **fields: Callable[[Any], bool]) -> Mapping[str, Any] | None:
    return value if isinstance(value, dict) and all(fits(value.get(name)) for name, fits in fields.items()) else None


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def is_count(value: Any) -> bool:
    return is_number(value) and value >= 0 and value == int(value)


class Catalog:
    """It reads again only the ids that have been written."""

    def __init__(self, store: Store, partition: str) -> None:
        self._store = store
        self._partition = partition
        self._stale = [store.follow(root) for root in FACT_ROOTS]
        self._stale[0].update(f":{id}" for root in FACT_ROOTS for id in self._values(root))
        self._nested = store.follow(NESTED[0])
        self.facts: dict[str, Facts] = {}
        self.paths: dict[str, str] = {}
        """By id, for the documents that are not deleted."""
        self.ids: dict[str, str] = {}
        # By folded path: the ids that wish for it, and each spelling of a folder with the ids at any depth in it.
        self._rivals: dict[str, set[str]] = {}
        self._folders: dict[str, dict[str, set[str]]] = {}
        self._entries: dict[str, DocumentEntry] = {}

    @staticmethod
    def of(store: Store, partition: str) -> "Catalog":
        catalog = store.view(Catalog, partition)
        if catalog._nested:
            catalog._nested.clear()
            store.written_texts |= store.fragments
        while store.written_texts:
            catalog._read(store.written_texts.pop())
        for slots in catalog._stale:
            while slots:
                if isinstance(slot := slots.pop(), str):
                    catalog._read(slot.partition(":")[2])
        return catalog

    def next_id(self, path: str) -> str:
        """The id that a new document at a path gets. Members who have seen the same changes agree on it."""
        ids = (path if nth == 1 else f"{path}//~{nth}" for nth in itertools.count(1))
        return next(id for id in ids if id not in self.facts and not self._is_owned(id))

    def path_of(self, id: str) -> str:
        """Where a document is, or was last."""
        return self.paths.get(id) or self.facts[id].path

    def has_lost(self, id: str) -> bool:
        """Whether a document that exists has a marked path because of a rival."""
        wished = self.facts[id].path
        return self.paths[id] != wished and len(self._rivals[fold_path(wished)]) > 1

    def entry(self, id: str) -> DocumentEntry:
        if id not in self._entries:
            _, _, file, deletion = self.facts[id]
            deleted = Deletion(self._store.authors.get(deletion["client"], ""), deletion["time"]) if deletion else None
            size = file["bytes"] if file else len(content_of(self._store, id).encode())
            more = {"type": file["type"], "hash": file["hash"]} if file else {}
            self._entries[id] = DocumentEntry(id, self.path_of(id), size, bool(file), **more, deleted=deleted)
        return self._entries[id]

    def listing(self, deleted: bool) -> list[DocumentEntry]:
        revisions = {id: (facts.deletion or {}).get("revision", 0) for id, facts in self.facts.items()}
        entries = [self.entry(id) for id, facts in self.facts.items() if bool(facts.deletion) == deleted]
        return sorted(entries, key=lambda entry: (by_code_unit(entry.path), revisions[entry.id]))

    def was_deleted(self, id: str) -> NotFoundError:
        entry = self.entry(id)
        by = f" by {entry.deleted.by}" if entry.deleted else ""
        message = f"The document {entry.path!r} was deleted{by}. Undelete it, or write to a new document."
        return NotFoundError(message, details={"document": id, "path": entry.path})

    def assert_free(self, path: str) -> None:
        """Raises unless a new document at a valid path would collide with nothing."""
        alike = "it differs from the {} {!r} only by case or Unicode form. Use that, or another name"

        def holder(of: str) -> str | None:
            return next((self.facts[id].path for id in self._rivals.get(fold_path(of), ())), None)

        if has_foreign_mark(path):
            raise bad_path(path, '"~~" with 12 hex digits marks documents whose paths collide. Leave it out')
        if folders := self._folders.get(fold_path(path)):
            raise bad_path(path, f"{next(iter(folders))!r} is a folder. Choose another name")
        if (taken := holder(path)) == path:
            raise AlreadyExistsError(f"There is already a document {path!r}. Choose another path.")
        if taken:
            raise bad_path(path, alike.format("document", taken))
        for parent in folders_of(path):
            known = self._folders.get(fold_path(parent), {})
            if known and parent not in known:
                raise bad_path(path, alike.format("folder", next(iter(known))))
            if not known and (file := holder(parent)):
                raise bad_path(path, f"{file!r} is a document, not a folder. Choose another folder")

    def _values(self, root: str) -> Mapping[str, Any]:
        return self._store.view(Registers, root).values()

    def _is_owned(self, id: str) -> bool:
        return self._partition == "shared" and _ARTICLE_TEXT.fullmatch(id) is not None

    def _facts_of(self, id: str) -> Facts | None:
        """Any Yjs client may write the maps, so an entry of the wrong shape counts as none."""

        def is_valid(path: Any) -> bool:
            return not path_problem(path) and not has_foreign_mark(path, id)

        ending = _ENDING.search(id)
        first, binary = (id[: ending.start()], bool(ending[1])) if ending else (id, False)
        given: Any = self._values(PATHS).get(id)
        file = _shaped(self._values(FILES).get(id), hash=_is_text, bytes=is_count, type=_is_text) if binary else None
        deletion = _shaped(self._values(DELETED).get(id), time=is_number, revision=is_number)
        renamed = is_valid(given)
        lasting = file is not None or (not binary and (renamed or self._values(CREATED).get(id) is True))
        if self._is_owned(id) or not (lasting or deletion or has_content(self._store, id)):
            return None
        if deletion:
            deletion = {**deletion, "client": self._store.view(Registers, DELETED).candidates(id)[0].client}
        path = given if renamed else first if is_valid(first) else escaped_path(first, id)
        return Facts(path, 3 if renamed else 2 if lasting else int(path == first), file, deletion)

    def _read(self, id: str) -> None:
        self._entries.pop(id, None)
        old, new = self.facts.get(id), self._facts_of(id)
        if old == new:
            return
        affected = []
        if old and not old.deletion:
            _leave(self._rivals, fold_path(old.path), id)
            for folder in folders_of(old.path):
                _leave(self._folders[fold_path(folder)], folder, id)
                if not self._folders[fold_path(folder)]:
                    del self._folders[fold_path(folder)]
            self._place(id, None)
            affected += [*folders_of(old.path), old.path]
        if new:
            self.facts[id] = new
        else:
            del self.facts[id]
        if new and not new.deletion:
            self._rivals.setdefault(fold_path(new.path), set()).add(id)
            for folder in folders_of(new.path):
                self._folders.setdefault(fold_path(folder), {}).setdefault(folder, set()).add(id)
            affected += [*folders_of(new.path), new.path]
        for path in affected:
            self._settle(fold_path(path))

    def _settle(self, folded: str) -> None:
        """A folder keeps its path. Otherwise the highest rank gets it, and among equals the highest id."""
        ids = sorted(self._rivals.get(folded, ()), key=lambda id: (self.facts[id].rank, by_code_unit(id)))
        for id in ids:
            path = self.facts[id].path
            self._place(id, path if id == ids[-1] and folded not in self._folders else marked_path(path, id))

    def _place(self, id: str, path: str | None) -> None:
        old = self.paths.pop(id, None)
        if old != path:
            self._entries.pop(id, None)
        if old is not None and self.ids.get(old) == id:
            del self.ids[old]
        if path is not None:
            self.paths[id], self.ids[path] = path, id


def _leave(sets: dict[str, set[str]], key: str, id: str) -> None:
    sets[key].discard(id)
    if not sets[key]:
        del sets[key]


def lost_words(saved: Iterable[UnsavedWrite], store_of: Callable[[str], Store]) -> Iterator[CoslateError]:
    """Errors for words that were saved into documents which had been deleted meanwhile, where no view shows them."""
    lost: dict[tuple[str, str], list[UnsavedWrite]] = {}
    for write in saved:
        if (
            write.kind == "text"
            and write.content
            and write.name in store_of(write.partition).view(Registers, DELETED).values()
        ):
            lost.setdefault((write.partition, write.name), []).append(write)
    for (partition, id), writes in lost.items():
        catalog = Catalog.of(store_of(partition), partition)
        if id in catalog.facts and catalog.facts[id].deletion:
            yield with_unsaved(catalog.was_deleted(id), writes)
