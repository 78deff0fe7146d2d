"""Merges a whole new text, which names no base, against what its writer has seen."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import ConflictError
from ._excerpts import in_place
from ._folder import Folder
from ._views import View

SHOWN_CONFLICTS = 5
SHOWN_LENGTH = 1000


def _ended(text: str, end: str) -> str:
    return text and text.removesuffix("\n") + end


def _told(path: str, conflicts: Sequence[Mapping[str, str]], landed: bool) -> str:
    passages = [
        f"It now has: {one['current'][:SHOWN_LENGTH]!r}\nYou wrote: {one['proposed'][:SHOWN_LENGTH]!r}"
        for one in conflicts[:SHOWN_CONFLICTS]
    ]
    outcome = "Your other changes were written." if landed else "Nothing was written."
    return "\n".join(
        [
            f"Your text for {path} has {len(conflicts)} conflict(s) with lines that others have changed, or that you "
            f"have not read. Those lines stay as they are. {outcome} Read the whole file, and then redo what is "
            "missing, or use edit_file.",
            *passages,
        ]
    )


def rewrite(folder: Folder, path: str, base: str, proposed: str, **options: Any) -> bool:
    """Says whether the file had changes that `base` lacks. They are kept, and a conflict with them raises."""
    done = folder.call("text.rewrite", path, base=base, proposed=proposed, **options)
    if done["conflicts"]:
        raise ConflictError(_told(path, done["conflicts"], done["merged"]), details=done["conflicts"])
    return bool(done["merged"])


def write(folder: Folder, path: str, view: View, content: str) -> bool:
    """As `rewrite`, for a writer who has seen some lines, and does not know how the file ended."""
    present, seen = folder.text(path), view.base()
    if present is not None and (not present.strip() or _ended(present, "\n") == seen or present == content):
        return rewrite(folder, path, present, content)
    if present and not seen:
        raise ConflictError(
            f"Nothing was written, because {path} has text that you have not read, which may be someone else's. "
            "Read the file and write it again, or use edit_file."
        )
    if not seen:
        return rewrite(folder, path, "", content)
    if present and (first := view.excerpt_start()) is not None:
        seen, content = in_place(present, seen, first, _ended(content, "\n"))
    # A line break at the end must not look like a change of the last line, by either side.
    is_open = present is not None and present.rpartition("\n")[2] == seen[:-1].rpartition("\n")[2] != ""
    end = "" if is_open else "\n"
    return rewrite(folder, path, _ended(seen, end), _ended(content, end))
