"""ADK's artifacts as binary files in the user's workspace."""

import copy
import json
from collections.abc import Mapping
from typing import Any

from google.adk.artifacts import BaseArtifactService
from google.adk.artifacts.artifact_util import ParsedArtifactUri, get_artifact_uri, is_artifact_ref, parse_artifact_uri
from google.adk.artifacts.base_artifact_service import ArtifactVersion
from google.adk.errors.input_validation_error import InputValidationError
from google.genai import types

from .._json import plain, well_formed
from .._sync.admin import Admin
from .._wire import given
from ..errors import InvalidInputError
from ._workspaces import Workspaces, user_workspace

# As many references as ADK's own services follow.
HOPS = 5
# What a rewind saves in place of an artifact that did not exist yet.
ABSENT = types.Part(inline_data=types.Blob(mime_type="application/octet-stream", data=b""))


class _BadArtifactError(InvalidInputError, InputValidationError):
    """Code that was written for ADK's own services catches it too."""


def _split(part: types.Part) -> tuple[Any, str | None, bytes]:
    """The part as JSON without what goes to a file, what that file holds, and its bytes."""

    def without(fields: Any) -> Any:
        return part.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=fields)

    if part.inline_data is not None:
        return without({"inline_data": {"data"}}), "bytes", part.inline_data.data or b""
    if part.text is not None:
        return without({"text"}), "text", well_formed(part.text).encode()
    if part.file_data is not None:
        return without(None), None, b""
    raise _BadArtifactError("An artifact needs inline data, text or file data. Give one of them.")


def _join(rest: Mapping[str, Any], holds: str | None, content: bytes) -> types.Part:
    data = copy.deepcopy(dict(rest))
    if holds == "text":
        data["text"] = content.decode()
    elif holds == "base64":
        data["inlineData"]["data"] = content.decode()
    part = types.Part.model_validate_json(json.dumps(data), extra="ignore")
    if holds == "bytes" and part.inline_data:
        part.inline_data.data = content
    return part


def _target(part: types.Part, app: str, user: str, session: str | None) -> ParsedArtifactUri | None:
    """The artifact that a part refers to, if it is a reference."""
    if not (part.file_data and part.file_data.file_uri and is_artifact_ref(part)):
        return None
    uri = part.file_data.file_uri
    target = parse_artifact_uri(uri)
    if not target or (target.app_name, target.user_id) != (app, user) or target.session_id not in (None, session):
        raise _BadArtifactError(f"{uri!r} is no artifact of this session or its user. Give a version's canonical_uri.")
    return target


def _version_of(stored: Mapping[str, Any], app: str, user: str, session: str | None, filename: str) -> ArtifactVersion:
    if session is None or filename.startswith("user:"):
        session, filename = None, f"user:{filename.removeprefix('user:')}"
    return ArtifactVersion(
        version=stored["version"],
        canonical_uri=get_artifact_uri(app, user, filename, stored["version"], session),
        custom_metadata=copy.deepcopy(stored.get("metadata", {})),
        create_time=stored["time"] / 1000,
        mime_type=stored.get("mimeType"),
    )


class CoslateArtifactService(BaseArtifactService):
    """Keeps every version of each artifact. `url` and `admin_key` default to `COSLATE_URL` and `COSLATE_ADMIN_KEY`.

    An artifact belongs to the user if its name starts with `user:`, or if no session is given.
    """

    def __init__(
        self, url: str | None = None, admin_key: str | None = None, *, timeout: float = 30, retry_for: float = 10
    ) -> None:
        self._workspaces = Workspaces(Admin(url, admin_key, timeout=timeout, retry_for=retry_for))

    async def save_artifact(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        artifact: types.Part | dict[str, Any],
        session_id: str | None = None,
        custom_metadata: dict[str, Any] | None = None,
    ) -> int:
        """Stores the next version, and gives its number, from 0. Saves that race each get their own."""
        part = types.Part.model_validate(artifact)
        _target(part, app_name, user_id, session_id)
        rest, holds, content = _split(part)
        metadata = plain(custom_metadata, "custom_metadata")
        name = user_workspace(app_name, user_id)

        def save() -> int:
            file = holds and {"hash": self._workspaces.stage_in_made(name, content), "holds": holds}
            input = given(session=session_id, filename=filename, part=rest, file=file, metadata=metadata)
            return int(self._workspaces.made(name, "artifact.save", **input)["version"])

        return await self._workspaces.run(save)

    async def load_artifact(
        self, *, app_name: str, user_id: str, filename: str, session_id: str | None = None, version: int | None = None
    ) -> types.Part | None:
        """A version, by default the latest, or `None`. A reference to another artifact is followed."""
        name = user_workspace(app_name, user_id)
        for _ in range(HOPS + 1):
            found = await self._call(app_name, user_id, "get", session=session_id, filename=filename, version=version)
            if not (stored := found.get("artifact")):
                return None
            file = stored.get("file", {})
            content = await self._workspaces.run(self._workspaces.download, name, file["hash"]) if file else b""
            part = _join(stored["part"], file.get("holds"), content)
            if not (target := _target(part, app_name, user_id, session_id)):
                return None if part == ABSENT else part
            session_id, filename, version = target.session_id, target.filename, target.version
        raise _BadArtifactError(f"More than {HOPS} references lead on from {filename!r}. Refer to the content itself.")

    async def list_artifact_keys(self, *, app_name: str, user_id: str, session_id: str | None = None) -> list[str]:
        """The filenames of the session's artifacts and of the user's, in order."""
        return sorted((await self._call(app_name, user_id, "list", session=session_id)).get("filenames", ()))

    async def delete_artifact(
        self, *, app_name: str, user_id: str, filename: str, session_id: str | None = None
    ) -> None:
        """Deletes all versions. An artifact that does not exist is no error."""
        await self._call(app_name, user_id, "delete", session=session_id, filename=filename)

    async def list_versions(
        self, *, app_name: str, user_id: str, filename: str, session_id: str | None = None
    ) -> list[int]:
        """The numbers of an artifact's versions, oldest first."""
        found = await self._call(app_name, user_id, "versions", session=session_id, filename=filename)
        return [stored["version"] for stored in found.get("versions", ())]

    async def list_artifact_versions(
        self, *, app_name: str, user_id: str, filename: str, session_id: str | None = None
    ) -> list[ArtifactVersion]:
        """The metadata of an artifact's versions, oldest first."""
        found = await self._call(app_name, user_id, "versions", session=session_id, filename=filename)
        return [_version_of(stored, app_name, user_id, session_id, filename) for stored in found.get("versions", ())]

    async def get_artifact_version(
        self, *, app_name: str, user_id: str, filename: str, session_id: str | None = None, version: int | None = None
    ) -> ArtifactVersion | None:
        """The metadata of a version, by default the latest, or `None`."""
        found = await self._call(app_name, user_id, "get", session=session_id, filename=filename, version=version)
        stored = found.get("artifact")
        return _version_of(stored, app_name, user_id, session_id, filename) if stored else None

    async def close(self) -> None:
        """Closes its connections."""
        self._workspaces.admin.close()

    async def _call(self, app: str, user: str, verb: str, **input: Any) -> Any:
        name = user_workspace(app, user)
        return await self._workspaces.run(self._workspaces.if_there, name, f"artifact.{verb}", **given(**input))
