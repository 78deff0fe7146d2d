"""What a text's name stands for: a plain text, or a rich-text editor's fragment, as in shared/state/content.ts."""

from ._encoding import NESTED
from ._layout import Characters, Registers
from ._markdown import markdown_of
from ._store import HANDLE_ROOTS, SCHEMAS, Store

_DEFAULT_NAMES = ("default", "prosemirror")


class Fragment:
    """It never asks pycrdt for a node's XML, since that overflows the stack on nodes which a client nests deeply."""

    def __init__(self, store: Store, name: str) -> None:
        self._root = store.fragment(name)
        self._stale = store.follow(name, NESTED[0])
        self._stale.add(None)
        self._shown = ""

    def get(self) -> str:
        if self._stale:
            with self._root.doc.transaction():
                self._shown = "\n\n".join(filter(None, map(markdown_of, self._root.children)))
            self._stale.clear()
        return self._shown


def is_rich(store: Store, name: str) -> bool:
    """A plain text that has been written keeps its name, unless a schema is declared.

    It keeps an editor's default name only while it has words, since the server moves those into the fragment.
    """
    if name.startswith(HANDLE_ROOTS) or not name or not store.sequences.get(name, True):
        return False
    is_declared = name in store.view(Registers, SCHEMAS).values()
    if is_declared or name not in store.sequences:
        return is_declared
    plain = f"text:{name}"
    return plain not in store.sequences or (name in _DEFAULT_NAMES and len(store.text(plain)) == 0)


def content_of(store: Store, name: str) -> str:
    return store.view(Fragment, name).get() if is_rich(store, name) else store.view(Characters, f"text:{name}").get()


def has_content(store: Store, name: str) -> bool:
    return len(store.fragment(name).children if is_rich(store, name) else store.text(f"text:{name}")) > 0


def roots_of(name: str) -> list[str]:
    """Those whose changes may change a text's content."""
    return [f"text:{name}", name, NESTED[0], SCHEMAS]
