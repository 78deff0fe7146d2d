"""Patterns of paths, as in shared/base/glob.ts. A match takes at most the pattern's length times the path's."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ..errors import InvalidInputError

MAX_LENGTH = 1024

_Step: TypeAlias = Callable[[str], bool] | None
"""A test of one item, or None for any number of items."""


def _fits(steps: Sequence[_Step], items: Sequence[str]) -> bool:
    step, item, after_any, taken = 0, 0, -1, 0
    while item < len(items):
        if step < len(steps) and steps[step] is None:
            step = after_any = step + 1
            taken = item
        elif step < len(steps) and (test := steps[step]) and test(items[item]):
            step, item = step + 1, item + 1
        elif after_any < 0:
            return False
        else:
            step = after_any
            item = taken = taken + 1
    return not any(steps[step:])


def _character_step(token: re.Match[str]) -> _Step:
    whole, (escaped, negation, members) = token[0], token.groups()
    if whole == "*":
        return None
    if members is None:
        return lambda character: whole == "?" or character == (escaped or whole)
    ranges = re.findall(r"(?s)(.)(?:-(.))?", members)
    return lambda character: any(low <= character <= (high or low) for low, high in ranges) != bool(negation)


def _segment_step(segment: str) -> _Step:
    steps = [_character_step(token) for token in re.finditer(r"(?s)\\(.)|\[([!^]?)([^\]]+)\]|.", segment)]
    return None if segment == "**" else lambda name: _fits(steps, name)


def _without_braces(glob: str) -> list[str]:
    done, waiting = list[str](), [glob]
    while waiting:
        if len(",".join(done + waiting)) > MAX_LENGTH:
            raise InvalidInputError(
                f"The glob is too long: with its braces written out, it may have {MAX_LENGTH} characters."
            )
        pattern = waiting.pop()
        if braces := re.search(r"(?<!\\)\{([^{},]*,[^{}]*)\}", pattern):
            waiting += [pattern[: braces.start()] + one + pattern[braces.end() :] for one in braces[1].split(",")]
        else:
            done.append(pattern)
    return done


def glob_matcher(glob: str) -> Callable[[str], bool]:
    if not isinstance(glob, str):
        raise InvalidInputError('A glob is a string, such as "notes/**".')
    choices = [
        # At the end, `**` is what lies in a folder, and not a file of the folder's name.
        [_segment_step(one) for one in re.sub(r"/(\*\*)?\Z", "/**/*", pattern.removeprefix("./")).split("/")]
        for pattern in _without_braces(unicodedata.normalize("NFC", glob))
    ]
    return lambda path: (
        path == glob or any(_fits(one, unicodedata.normalize("NFC", path).split("/")) for one in choices)
    )
