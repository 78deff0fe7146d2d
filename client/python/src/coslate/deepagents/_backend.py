"""The backend protocol of deepagents. Its asynchronous methods run these in a thread."""

import base64
import posixpath
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from deepagents.backends import utils
from deepagents.backends.protocol import (
    BackendProtocol,
    DeleteResult,
    EditResult,
    FileDownloadResponse,
    FileInfo,
    FileUploadResponse,
    GlobResult,
    GrepMatch,
    GrepResult,
    LsResult,
    ReadResult,
    WriteResult,
)

from .._adapter import AnyClient, checked, run
from .._async.link import PRIVATE, PartitionRef, name_of
from .._sync.client import Client
from ..errors import ClaimLostError, ConflictError, CoslateError, InvalidInputError, NotFoundError, UnauthorizedError
from . import _spelling, _writes
from ._folder import Folder
from ._views import Views, lines_of, view_of_model, with_lf

# Where deepagents itself puts what is too large for a conversation, which is no other member's business.
OFFLOADED = ("conversation_history", "large_tool_results")
MERGED = " (it also has text that you have not seen, which was kept: read it before you rely on it)"
FILE_ERRORS = {"forbidden": "permission_denied", "invalid_input": "invalid_path"}


def _refusal(error: CoslateError) -> str:
    """A model is told of what it can mend. Anything else stops the run."""
    if error.retryable or isinstance(error, UnauthorizedError | ClaimLostError) or error.code == "internal":
        raise error
    return str(error)


def _absolute(path: str | None) -> str:
    if ".." in (path or "").split("/"):
        raise InvalidInputError(f'The path {path!r} has "..". Give a path from the root, such as /notes/plan.md.')
    return posixpath.normpath(f"/{(path or '').lstrip('/')}")


def _is_text(path: str) -> bool:
    """By its extension, deepagents shows a file to the model as text or as media."""
    return bool(utils._get_backend_read_file_type(path) == "text")


def _matcher(pattern: str, root: str) -> Callable[[str], bool]:
    try:
        fits = utils.compile_grep_include_glob(pattern)
    except utils.InvalidGlobPatternError as error:
        raise InvalidInputError(str(error)) from error
    return lambda path: fits(posixpath.basename(path) if path == root else path[len(root) :].lstrip("/"))


def _info(entry: Mapping[str, Any]) -> FileInfo:
    return {"path": f"/{entry['path']}", "is_dir": False, "size": entry["bytes"]}


class CoslateBackend(BackendProtocol):
    """Keeps a deep agent's files as the documents of a partition: `/notes/plan.md` is the document `notes/plan.md`.

    A write is merged against what that agent last saw of the file, so it deletes nothing that the agent has not seen.
    `client` is a `Client` or an `AsyncClient`. By default it is found by `COSLATE_URL` and `COSLATE_TOKEN`.

        agent = create_deep_agent(model, backend=CoslateBackend(me))
    """

    def __init__(self, client: AnyClient | None = None, *, partition: PartitionRef = "shared") -> None:
        self._client = Client() if client is None else checked(client)
        self._files = Folder(self._client, name_of(partition))
        self._offloaded = Folder(self._client, PRIVATE)
        self._views = Views()

    def ls(self, path: str) -> LsResult:
        """The files and folders that are directly in a folder."""
        try:
            root = _absolute(path)
            start = f"{root.rstrip('/')}/"
            found: dict[str, FileInfo] = {}
            for file in map(_info, self._folder(root).entries(root)):
                name, slash, _ = file["path"][len(start) :].partition("/")
                if name:
                    found[name + slash] = {"path": f"{start}{name}/", "is_dir": True, "size": 0} if slash else file
            return LsResult(entries=[found[name] for name in sorted(found)])
        except CoslateError as error:
            return LsResult(error=_refusal(error))

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        """Some lines of a text, or all of a binary file in base64."""
        try:
            path = _absolute(file_path)
            content, _ = self._content(path)
        except CoslateError as error:
            return ReadResult(error=_refusal(error))
        view = self._views.of(path)
        if content is None:
            view.forget()
            return ReadResult(error=f"File '{file_path}' not found")
        if isinstance(content, bytes) and (decoded := _spelling.decode(content)) and _is_text(path):
            content = decoded[0]
        if isinstance(content, bytes) or not _is_text(path):
            raw = content if isinstance(content, bytes) else content.encode()
            return ReadResult(file_data={"content": base64.b64encode(raw).decode(), "encoding": "base64"})
        offset, limit = utils.normalize_read_bounds(offset, limit)
        if not content.strip():
            view.forget()
            return ReadResult(file_data={"content": content, "encoding": "utf-8"})
        if limit == 0:
            return ReadResult(file_data={"content": "", "encoding": "utf-8"}, no_lines_requested=True)
        # deepagents' own slicing also breaks lines at form feeds and the like, unlike its grep and its display.
        lines = lines_of(content)
        shown = lines[offset : offset + limit]
        if not shown:
            return ReadResult(error=f"Line offset {offset} exceeds file length ({len(lines)} lines)")
        view.read(offset, shown, len(lines))
        end = offset + len(shown)
        text = "\n".join(shown) + ("\n" if end < len(lines) or content.endswith("\n") else "")
        return ReadResult(
            file_data={"content": text, "encoding": "utf-8"},
            total_lines=len(lines),
            start_line=offset + 1,
            end_line=end,
            next_offset=end if end < len(lines) else None,
        )

    def write(self, file_path: str, content: str) -> WriteResult:
        """Creates a file, or merges a new version of it. Conflicts, and a file that was never read, give an error."""
        try:
            path = _absolute(file_path)
            folder, own, models = self._folder(path), self._views.of(path), view_of_model(path, content)
            content = with_lf(content)
            if folder is self._offloaded:
                merged = _writes.rewrite(folder, path, folder.text(path) or "", content)
            else:
                merged = _writes.write(folder, path, models or own, content)
        except CoslateError as error:
            return WriteResult(error=f"Error: {_refusal(error)}")
        own.wrote(content)
        # The path is all that deepagents passes on to the model from a write that succeeded.
        return WriteResult(path=file_path + MERGED if merged and models else file_path)

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        """Replaces a quotation in the text as it is now. What others write elsewhere is kept."""
        old, new = with_lf(old_string), with_lf(new_string)
        try:
            path = _absolute(file_path)
            folder = self._folder(path)
            if (text := folder.text(path)) is None:
                return EditResult(error=f"Error: File '{file_path}' not found")
            if isinstance(outcome := utils.perform_string_replacement(text, old, new, replace_all), str):
                return EditResult(error=outcome)
            changed, occurrences = outcome
            if replace_all:
                _writes.rewrite(folder, path, text, changed)
            else:
                folder.call("text.replace", path, quote=old, replacement=new)
        except CoslateError as error:
            return EditResult(error=f"Error: {_refusal(error)}")
        self._views.of(path).edited(old, new, replace_all)
        return EditResult(path=file_path, occurrences=occurrences)

    def delete(self, file_path: str) -> DeleteResult:
        """Deletes a file, or a folder with all that is in it. `documents.undelete` brings a file back."""
        try:
            path = _absolute(file_path)
            folder = self._folder(path)
            doomed = [f"/{entry['path']}" for entry in folder.entries(path)]
            if not doomed:
                return DeleteResult(error=f"Error: File '{file_path}' not found")
            folder.call("document.delete", path, recursive=True)
        except CoslateError as error:
            return DeleteResult(error=f"Error: {_refusal(error)}")
        for file in doomed:
            self._views.of(file).forget()
        return DeleteResult(path=file_path)

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        """The lines that hold an exact text. The server searches, and skips binary files."""
        try:
            root = _absolute(path)
            fits = _matcher(glob, root) if glob else lambda _path: True
            found = (match for match in self._folder(root).grep(pattern, root) if fits(match[0]))
            first = islice(found, None if max_count is None else max(max_count, 0))
            matches: list[GrepMatch] = [{"path": file, "line": line, "text": text} for file, line, text in first]
            return GrepResult(matches=matches, truncated=next(found, None) is not None)
        except CoslateError as error:
            return GrepResult(error=_refusal(error))

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        """The files whose paths fit a pattern, by the rules of deepagents."""
        try:
            root = _absolute(path)
            fits = _matcher(pattern, root)
            files = map(_info, self._folder(root).entries(root))
            return GlobResult(matches=[file for file in files if fits(file["path"])])
        except CoslateError as error:
            return GlobResult(error=_refusal(error))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        """Stores Unicode text as a document that can be edited, and anything else as a binary file."""
        return [FileUploadResponse(path, self._upload(path, content)) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        """Each file's bytes. An uploaded text has the encoding and the line ends that it came with."""
        return [self._download(path) for path in paths]

    def _folder(self, path: str) -> Folder:
        return self._offloaded if path.split("/")[1] in OFFLOADED else self._files

    def _content(self, path: str) -> tuple[str | bytes | None, str]:
        """A text or a binary file's bytes, with its document's id."""
        folder = self._folder(path)
        if (entry := folder.entry(path)) is None:
            return None, ""
        return folder.download(path) if entry["binary"] else folder.text(path), entry["id"]

    def _failure(self, file_path: str, error: CoslateError) -> str:
        message = _refusal(error)
        if error.code == "forbidden" or ".." in file_path.split("/"):
            return FILE_ERRORS[error.code]
        path = _absolute(file_path)
        if isinstance(error, InvalidInputError | NotFoundError):
            entries = self._folder(path).entries(path)
            if path == "/" or any(f"/{entry['path']}" != path for entry in islice(entries, 1)):
                return "is_directory"
        return "file_not_found" if isinstance(error, NotFoundError) else FILE_ERRORS.get(error.code, message)

    def _upload(self, file_path: str, content: bytes) -> str | None:
        try:
            path = _absolute(file_path)
            folder = self._folder(path)
            entry = folder.entry(path)
            decoded = _spelling.decode(content) if _is_text(path) and not (entry and entry["binary"]) else None
            if decoded is None:
                if entry and not entry["binary"]:
                    raise ConflictError(f"{path} is a text, and these bytes are not Unicode text. Delete it first.")
                folder.upload(path, content)
                return None
            text, spelling = decoded
            view = self._views.of(path)
            if entry and view.base():
                _writes.write(folder, path, view, text)
            else:
                _writes.rewrite(folder, path, self._own_text(path, text) if entry else "", text)
            view.wrote(text)
            if entry := entry or (spelling and folder.entry(path)):
                folder.spell(entry["id"], spelling)
            return None
        except CoslateError as error:
            return self._failure(file_path, error)

    def _own_text(self, path: str, proposed: str) -> str:
        """A program may upload over what only its own member wrote, as it does when it seeds files at each start."""
        spans = self._folder(path).call("text.blame", path)["spans"]
        text = "".join(span["text"] for span in spans)
        _, member = run(self._client, lambda me: me._link.caller())
        if text != proposed and (others := sorted({span["author"] for span in spans} - {member})):
            raise ConflictError(
                f"{path} has text by {', '.join(others)}. Download it, and upload your changes to that."
            )
        return text

    def _download(self, file_path: str) -> FileDownloadResponse:
        try:
            path = _absolute(file_path)
            content, document = self._content(path)
            if content is None:
                self._views.of(path).forget()
                raise NotFoundError(f"There is no file {path}.")
            if isinstance(content, str):
                self._views.of(path).saw(content)
                content = self._folder(path).spelt(document, content)
            return FileDownloadResponse(file_path, content)
        except CoslateError as error:
            return FileDownloadResponse(file_path, error=self._failure(file_path, error))
