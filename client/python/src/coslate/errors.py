"""Every failure is a `CoslateError`. The common causes have a class of their own."""

from collections.abc import Sequence
from typing import Any


class CoslateError(Exception):
    """`code` is stable, and is the server's own wherever the server refused. The message names cause and remedy."""

    code = "internal"
    retryable = False
    unsaved: Sequence[Any] = ()
    """From a live replica: each `coslate.live.UnsavedWrite` that was dropped because of this error."""

    def __init__(self, message: str, *, code: str | None = None, retryable: bool | None = None, details: Any = None):
        super().__init__(message)
        self.code = self.code if code is None else code
        self.retryable = self.retryable if retryable is None else retryable
        self.details = details


class UnavailableError(CoslateError, ConnectionError):
    """The server could not be reached, or could not store anything, for as long as the client tried."""

    code = "unavailable"
    retryable = True


class UnauthorizedError(CoslateError):
    """The token or admin key is missing, wrong, expired or revoked."""

    code = "unauthorized"


class ForbiddenError(CoslateError):
    """Your role does not allow this."""

    code = "forbidden"


class NotFoundError(CoslateError):
    """It does not exist, or you may not read it."""

    code = "not_found"


class AlreadyExistsError(CoslateError):
    """The name is taken."""

    code = "already_exists"


class InvalidInputError(CoslateError, ValueError):
    """An argument is not valid, or is over a limit."""

    code = "invalid_input"


class NotJsonError(InvalidInputError):
    """A value that JSON cannot hold exactly. Nothing was sent."""


class InvalidDataError(CoslateError):
    """What is stored does not fit the handle's schema."""

    code = "invalid_data"


class FrozenError(CoslateError, TypeError):
    """An attempt to change what a read returned."""

    code = "frozen"


class ConflictError(CoslateError):
    """What the request rested on has changed, or a quotation does not stand exactly once. Read again."""

    code = "conflict"


class InvalidTransitionError(CoslateError):
    """The machine's present state does not allow this event."""

    code = "invalid_transition"


class ClaimHeldError(CoslateError):
    """Another call holds the claim. `details` says whose it is."""

    code = "claim_held"
    retryable = True


class ClaimLostError(CoslateError):
    """The claim has run out or was taken over, so the request was refused. Stop that work."""

    code = "claim_lost"


class WaitTimeoutError(CoslateError, TimeoutError):
    """The condition of `wait_for` was still false when its time ran out."""

    code = "aborted"


class UnsupportedFrameworkError(CoslateError, ImportError):
    """An adapter's framework is not installed, or is a release that the adapter does not work with."""

    code = "unsupported"


_BY_CODE: dict[str, type[CoslateError]] = {
    "unavailable": UnavailableError,
    "storage_failed": UnavailableError,
    "unauthorized": UnauthorizedError,
    "forbidden": ForbiddenError,
    "not_found": NotFoundError,
    "already_exists": AlreadyExistsError,
    "invalid_input": InvalidInputError,
    "too_large": InvalidInputError,
    "invalid_data": InvalidDataError,
    "conflict": ConflictError,
    "changed": ConflictError,
    "no_match": ConflictError,
    "ambiguous_match": ConflictError,
    "invalid_transition": InvalidTransitionError,
    "claim_lost": ClaimLostError,
}
