"""Workspace names for arbitrary ids. They must equal those of the TypeScript library, or the two would not meet."""

import hashlib
import json
import re
import unicodedata

from ._json import well_formed
from .errors import InvalidInputError


def fingerprint(value: object) -> str:
    """128 bits of the SHA-256 of a value, as JavaScript's JSON.stringify writes it."""
    text = well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":")), "surrogatepass")
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:32]


def name_for(id: str) -> str:
    """A valid workspace, member or team name for any id, such as an e-mail address. Different ids never collide."""
    if not isinstance(id, str) or not id:
        raise InvalidInputError("Cannot make a name: the id must be a string that is not empty.")
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", id):
        return id
    letters = "".join(c for c in unicodedata.normalize("NFKD", id) if not unicodedata.category(c).startswith("M"))
    words = re.findall(r"[a-z0-9]+", letters.lower()) or ["id"]
    return f"{'-'.join(words)[:40]}.{fingerprint(id)}"


def memory_workspace(user: str) -> str:
    """The name of the workspace that `Admin.connect_memory` keeps for an end user."""
    return f"memory.{name_for(user)}"
