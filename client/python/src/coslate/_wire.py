"""Requests and answers of the HTTP API, with no I/O."""

import base64
import json
import math
import os
import random
import re
import ssl
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias
from urllib.parse import quote

import httpx

from ._json import decode, plain, well_formed
from .errors import _BY_CODE, CoslateError, InvalidInputError, UnauthorizedError, UnavailableError

When: TypeAlias = int | str | datetime
"""A point in the past: a revision, the name of a checkpoint, or a time."""

DEFAULT_URL = "http://127.0.0.1:4455"
# A wait holds its connection for long, so a limit would let waits starve the writes that they wait for. Idle
# connections are dropped before the server drops them, at 5 seconds.
POOL = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=4)


@cache
def tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than a request, so all clients share them."""
    return httpx.create_ssl_context()


def address(url: str | None) -> str:
    text = re.sub(r"^ws", "http", str(url or os.environ.get("COSLATE_URL") or DEFAULT_URL).strip())
    try:
        parsed = httpx.URL(text)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query or parsed.fragment:
        raise InvalidInputError(f"That is not a server's address. Give one such as {DEFAULT_URL}, with no password.")
    return str(parsed).rstrip("/")


def invite_link(url: str, workspace: str, token: str) -> str:
    """A link that opens a workspace in the browser. The token is in the fragment, which browsers send to no server."""
    secret = quote(checked_secret(token, "COSLATE_TOKEN"), safe="")
    return f"{address(url)}/#workspace={segment(workspace)}&token={secret}"


def checked_secret(secret: object, variable: str) -> str:
    if isinstance(secret, str) and re.fullmatch(r"[\x21-\x7e]+", secret.strip()):
        return secret.strip()
    raise UnauthorizedError(
        f"The token or key is missing, or has spaces or characters outside ASCII. Pass it, or set {variable}."
    )


def is_jwt(token: str) -> bool:
    return not token.startswith("cos_") and token.count(".") == 2


def workspace_of(token: str) -> str:
    """The workspace that a token or a JWT names. For a JWT that names none, it is `COSLATE_WORKSPACE`."""
    if found := re.fullmatch(r"cos_[0-9a-f]{48}_(.+)", token):
        return found[1]
    if not is_jwt(token):
        raise UnauthorizedError('That is not a token: they start with "cos_". Make one with "coslate token".')
    try:
        claimed = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")).get("workspace")
    except (ValueError, AttributeError) as cause:
        raise UnauthorizedError("That is neither a token nor a JWT whose claims can be read.") from cause
    if name := claimed if isinstance(claimed, str) else os.environ.get("COSLATE_WORKSPACE"):
        return name
    raise InvalidInputError("The JWT names no workspace. Pass workspace=, or set COSLATE_WORKSPACE.")


def segment(name: str) -> str:
    """A name as one step of a path. Dots alone would climb out of it."""
    if not isinstance(name, str) or not name.strip("."):
        raise InvalidInputError(f"{name!r} is not a name. Use letters, digits, '_', '.' and '-'.")
    return quote(well_formed(name), safe="")


def check_index(index: int, what: str = "An index") -> int:
    if isinstance(index, bool) or not isinstance(index, int):
        raise InvalidInputError(f"{what} is a whole number, not {index!r}.")
    return index


def given(**fields: Any) -> dict[str, Any]:
    """The optional fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def camel_case(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields under their names in JSON."""
    return {json_name(str(name)): value for name, value in fields.items()}


def json_name(name: str) -> str:
    return re.sub(r"_(.?)", lambda found: found[1].upper(), name)


def milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(plain(seconds, "a time in seconds") * 1000)


def point(when: When | None) -> Any:
    return {"time": milliseconds(when.timestamp())} if isinstance(when, datetime) else when


def encode(input: Mapping[str, Any]) -> bytes:
    return json.dumps(plain(input, "input"), ensure_ascii=False, separators=(",", ":")).encode()


def backoff(failures: int, first: float = 0.05, longest: float = 1.0) -> float:
    return random.uniform(0.5, 1) * min(longest, first * (1 << min(failures, 16)))


def retry_after(error: CoslateError) -> int:
    """The seconds that a rate limit asks for, as in its `Retry-After`. For any other trouble it is 0."""
    asked = error.details.get("retryAfterMs") if isinstance(error.details, Mapping) else None
    return math.ceil(asked / 1000) if isinstance(asked, int | float) else 0


def answer(url: str, response: httpx.Response) -> Any:
    kind = response.headers.get("content-type", "")
    try:
        if response.is_success and kind.startswith("application/json"):
            return decode(response.content)
        if response.is_success and kind.startswith("text/event-stream"):
            # MCP sends its answer as the last event.
            return decode(re.findall(rb"^data: ?(.+)$", response.content, re.MULTILINE)[-1])
        if kind.startswith("application/problem+json"):
            problem = decode(response.content)
            code, details = problem["code"], problem.get("details")
            error = _BY_CODE.get(code, CoslateError)
            raise error(problem["detail"], code=code, retryable=problem["retryable"], details=details)
    except (json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError):
        pass
    message = f"{url} answered {response.status_code}, and not as a Coslate server does. Check the address."
    # A proxy in front of the server may have a rate limit of its own.
    if response.status_code in (429, 503) and (asked := response.headers.get("retry-after", "")).isdecimal():
        raise UnavailableError(message, details={"retryAfterMs": int(asked) * 1000})
    if response.status_code >= 500 or response.status_code == 429:
        raise UnavailableError(message)
    raise CoslateError(message, code="malformed")
