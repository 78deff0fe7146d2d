"""The rules for a document's path, as in shared/base/path-rule.ts and shared/features/documents/path.ts."""

import hashlib
import re
import unicodedata

from .._json import is_unicode, utf16_length
from ..errors import InvalidInputError

PATH_LENGTH = 960
NAME_BYTES = 255
_CONTROL = r"\x00-\x1f\x7f-\x9f\u2028\u2029"
_DEVICE = re.compile(r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|\Z)", re.IGNORECASE | re.ASCII)
_MARK = re.compile(r"~~[0-9a-fA-F]{12}")


def _name_problem(name: str) -> str | None:
    if name == "":
        return 'it has an empty name. Put one "/" between names, and none at the start or the end'
    if name in (".", ".."):
        return f'it has "{name}" in it. Give the path from the top folder down'
    if _DEVICE.match(name):
        return f"Windows reserves the name {name!r}. Choose another"
    if name.endswith((".", " ")):
        return f"Windows drops the dot or space at the end of {name!r}. Leave it out"
    if len(name.encode()) > NAME_BYTES:
        return f"one of its names is longer than {NAME_BYTES} bytes. Shorten it"
    return None


def path_problem(path: object) -> str | None:
    """Why something is not a path that every file system can hold, with the remedy."""
    if not isinstance(path, str) or not path:
        return 'it is empty or no string. Give one such as "notes/plan.md"'
    if utf16_length(path) > PATH_LENGTH:
        return f"it is longer than {PATH_LENGTH} characters. Shorten it"
    if not is_unicode(path):
        return "it has half of a Unicode character. Remove that"
    if found := re.search(rf'[{_CONTROL}\\<>:"|?*]', path):
        return f"some file systems cannot hold the character {found[0]!r}. Leave it out"
    return next(filter(None, map(_name_problem, path.split("/"))), None)


def bad_path(path: object, problem: str) -> InvalidInputError:
    return InvalidInputError(f"{str(path)[:80]!r} is not a valid path: {problem}.")


def check_path(path: str) -> str:
    if problem := path_problem(path):
        raise bad_path(path, problem)
    return path


def folders_of(path: str) -> list[str]:
    """The folders that a path lies in, outermost first."""
    return [path[: found.start()] for found in re.finditer("/", path)]


def fold_path(path: str) -> str:
    """Equal for two paths that differ only by case or Unicode form."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).lower().upper())


def by_code_unit(text: str) -> bytes:
    """A key that sorts as JavaScript does."""
    return text.encode("utf-16-be", "surrogatepass")


def _mark_of(id: str) -> str:
    return "~~" + hashlib.sha256(id.encode()).hexdigest()[:12]


def has_foreign_mark(path: str, id: str | None = None) -> bool:
    """Whether a path has the form that `marked_path` gives, other than in the file name of this document."""
    if not _MARK.search(path):
        return False
    start = path.rfind("/") + 1
    return id is None or _MARK.search(path[:start] + path[start:].replace(_mark_of(id), " ", 1)) is not None


def marked_path(path: str, id: str) -> str:
    """A valid path that only this document can have. It keeps the folder and the extension if there is room."""
    start = path.rfind("/") + 1
    stem, dot, extension = path[start:].rpartition(".")
    if not (stem and 1 <= utf16_length(extension) <= 16):
        stem, dot, extension = path[start:], "", ""
    long, short = (stem[:length] + _mark_of(id) + dot + extension for length in (NAME_BYTES, 40))
    choices = (path[:start] + long, path[:start] + short, short)
    return next((choice for choice in choices if not path_problem(choice)), _mark_of(id))


def _percent(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def escaped_path(name: str, id: str) -> str:
    """A valid path for a text whose name is none. What a path cannot hold is written as in a URL."""

    def part(found: re.Match[str]) -> str:
        return re.sub(r"[. ]\Z", _percent, re.sub("^.", _percent, found[0]) if _DEVICE.match(found[0]) else found[0])

    escaped = re.sub(rf'[{_CONTROL}\\<>:"|?*]|^/|/(?=/|\Z)|~(?=~[0-9a-fA-F]{{12}})', _percent, name)
    escaped = re.sub("[^/]+", part, escaped)
    return marked_path(escaped.replace("/", "%2F"), id) if path_problem(escaped) else escaped
