"""A write that follows a read of some lines is a new version of those lines, and belongs where they are."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from ._views import lines_of


def _place(lines: list[str], seen: list[str], first: int) -> tuple[int, int] | None:
    """Where the lines that were read at `first` are now, unless that is in doubt."""
    if lines[first : first + len(seen)] == seen:
        return first, first + len(seen)
    blocks = SequenceMatcher(None, seen, lines).get_matching_blocks()[:-1]
    if not blocks:
        return None
    at, _, size = max(blocks, key=lambda block: block.size)
    anchor = seen[at : at + size]
    if sum(line == anchor[0] and lines[n : n + size] == anchor for n, line in enumerate(lines)) > 1:
        return None
    return max(blocks[0].b - blocks[0].a, 0), blocks[-1].b + len(seen) - blocks[-1].a


def _breaks(text: str) -> tuple[int, int]:
    """How many line breaks it begins and ends with."""
    return len(text) - len(text.lstrip("\n")), len(text) - len(text.rstrip("\n"))


def in_place(present: str, seen: str, first: int, content: str) -> tuple[str, str]:
    """Puts the unread text round both versions of an excerpt. A merge would take it for a rival's insertions.

    None is put if `content` is no version of the excerpt, or on a side whose lines it repeats.
    """
    old, new = set(seen.split()), set(content.split())
    lines = lines_of(present)
    place = 2 * len(old & new) >= min(len(old), len(new)) and _place(lines, lines_of(seen), first)
    if not place:
        return seen, content
    added = {line for line in set(lines_of(content)) - set(lines_of(seen)) if any(map(str.isalnum, line))}

    def unless_repeated(side: Sequence[str]) -> str:
        return "".join(f"{line}\n" for line in side) if added.isdisjoint(side) else ""

    before, after = unless_repeated(lines[: place[0]]), unless_repeated(lines[place[1] :])
    # Blank lines at an excerpt's edge part it from unread text, and a model seldom repeats them.
    above, below = (theirs - ours for theirs, ours in zip(_breaks(seen), _breaks(content), strict=True))
    return before + seen + after, (before and before + "\n" * above) + content + (after and "\n" * below + after)
