"""How a file spells its text. A document knows nothing of that: it is Unicode, and its lines end in LF."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from typing import Any

LINE_END = re.compile(r"\r\n?|\n")
MARK = "\ufeff"
ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")


def decode(content: bytes) -> tuple[str, Mapping[str, Any] | None] | None:
    """The text with its spelling, which is None for UTF-8 and LF. Nothing is guessed: other bytes are no text."""
    marked = next((encoding for encoding in ENCODINGS if content.startswith(MARK.encode(encoding))), None)
    try:
        text = content.decode(marked or "utf-8").removeprefix(MARK)
    except UnicodeDecodeError:
        return None
    if "\0" in text:
        return None
    if not marked and "\r" not in text:
        return text, None
    ends = [[end, len(list(run))] for end, run in groupby(LINE_END.findall(text))]
    return LINE_END.sub("\n", text), {"marked": marked, "ends": ends}


def encode(text: str, spelling: Any) -> bytes:
    """Once lines have been added or removed, all get the commonest line end."""
    lines = text.split("\n")
    try:
        marked, runs = spelling["marked"], spelling["ends"]
        counts: Counter[str] = Counter()
        for end, count in runs:
            counts[end] += count
        if marked not in (None, *ENCODINGS) or not all(LINE_END.fullmatch(end) and n > 0 for end, n in runs):
            return text.encode()
        if counts.total() != len(lines) - 1:
            runs = [[max(counts, key=counts.__getitem__, default="\n"), len(lines) - 1]]
        ends = [end for end, count in runs for _ in range(count)]
    except (KeyError, TypeError, ValueError):
        # There is no spelling, or a member has put something else in its place.
        return text.encode()
    spelt = "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))
    return (MARK + spelt).encode(marked) if marked else spelt.encode()
