"""The backend's protocol, held against deepagents' own store backend."""

import base64
import dataclasses
import socket

import pytest
from deepagents.backends import StoreBackend
from langgraph.store.memory import InMemoryStore

from coslate import Client, UnavailableError
from coslate.deepagents import CoslateBackend

LONG = "x" * 500 + " needle " + "y" * 500
FILES = {
    "/top.py": "import os\n\n\nprint('needle')\n",
    "/.env": "needle=1",
    "/empty.txt": "",
    "/src/app/main.py": "a = 1\na = 1\n# NEEDLE (a|b)*\n",
    "/src/[id]/{a,b}!.md": f"é😀 needle\n{LONG}\n",
    "/srcs/other.md": "needle\n",
    "/.github/ci.yml": "on: push\n",
}
CALLS = [
    *[("ls", path) for path in ("/", "/src", "/src/", "/src/[id]", "/none", "/top.py")],
    *[("read", path) for path in (*FILES, "/none", "/src")],
    *[("read", "/top.py", *window) for window in ((1, 2), (3, 9), (4, 1), (-1, 1), (0, 0))],
    *[("glob", pattern) for pattern in ("*.py", "/*.py", "**/*.yml", "*.yml", "*", "src/**/*.{py,md}", "../*")],
    *[("glob", "*.md", path) for path in ("/src", "/src/[id]/", "/srcs/other.md")],
    *[("grep", pattern) for pattern in ("needle", "(a|b)*", LONG, LONG + "z", "a\nb", "none")],
    *[("grep", "needle", *where) for where in (("/src",), ("/top.py",), ("/src/[id]/{a,b}!.md",), (None, "*.md"))],
    *[("edit", "/src/app/main.py", *edit) for edit in (("a = 1", "b"), ("z", "b"), ("", "b"), ("a = 1", "b", True))],
    ("edit", "/top.py", "os", "sys"),
    ("edit", "/none", "a", "b"),
    ("write", "/top.py", "new"),
    ("download_files", [*FILES, "/none"]),
    *[("delete", path) for path in ("/src", "/src", "/top.py")],
    ("glob", "*"),
]


def comparable(result):
    if dataclasses.is_dataclass(result):
        result = dataclasses.asdict(result)
    if isinstance(result, list):
        return sorted(map(comparable, result), key=repr)
    if isinstance(result, dict):
        return {key: comparable(value) for key, value in result.items() if not key.endswith("_at")}
    return result


@pytest.fixture
def backend(writer):
    return CoslateBackend(writer)


def test_it_answers_as_the_stock_backend_does(backend):
    stock = StoreBackend(store=InMemoryStore(), namespace=lambda _: ("files",))
    for method, *arguments in [*(("write", *file) for file in FILES.items()), *CALLS]:
        ours, theirs = (comparable(getattr(one, method)(*arguments)) for one in (backend, stock))
        assert ours == theirs, (method, arguments)


def test_grep_says_whether_it_stopped_early(backend):
    backend.write("/log.txt", "hit\n" * 1500)
    found = [backend.grep("hit", max_count=count) for count in (None, 1500, 2)]
    assert [(len(one.matches), one.truncated) for one in found] == [(1500, False), (1500, False), (2, True)]
    assert backend.grep("", max_count=1).matches == [{"path": "/log.txt", "line": 1, "text": "hit"}]


TEXT = "name;city\nZoë;Köln\nAnn;Leeds\n"
SPELLINGS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode(),
    "excel": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 1).encode(),
}


@pytest.mark.parametrize("spelt", SPELLINGS.values(), ids=SPELLINGS)
def test_an_uploaded_text_can_be_edited_and_keeps_its_spelling(spelt, backend, writer, human):
    assert backend.upload_files([("/people.csv", spelt(TEXT))])[0].error is None
    assert human.shared.document("people.csv").get() == TEXT
    assert backend.edit("/people.csv", "Köln\r\nAnn", "Bonn\r\nAnn").occurrences == 1
    assert CoslateBackend(writer).download_files(["/people.csv"])[0].content == spelt(TEXT.replace("Köln", "Bonn"))


def test_a_line_that_a_person_adds_gets_the_files_line_end(backend, human):
    backend.upload_files([("/a.txt", b"a\r\nb\r\n")])
    human.shared.document("a.txt").append("c\n")
    assert backend.download_files(["/a.txt"])[0].content == b"a\r\nb\r\nc\r\n"
    backend.upload_files([("/a.txt", b"d\n")])
    assert backend.download_files(["/a.txt"])[0].content == b"d\n"


@pytest.mark.parametrize(
    ("path", "content"), [("/a.png", b"\x89PNG\r\n\0"), ("/a.pdf", b"%PDF-1.4\r\n"), ("/a.txt", TEXT.encode("cp1252"))]
)
async def test_other_bytes_are_a_binary_file(path, content, backend, human):
    assert (await backend.aupload_files([(path, content)]))[0].error is None
    assert (await backend.adownload_files([path]))[0].content == content == human.shared.documents.download(path[1:])
    assert backend.read(path).file_data == {"content": base64.b64encode(content).decode(), "encoding": "base64"}
    assert "binary" in backend.edit(path, "a", "b").error
    assert "binary" in backend.write(path, "b").error


def test_a_text_that_a_person_uploaded_as_a_file_is_read_as_text(backend, human):
    human.shared.documents.upload("notes.txt", SPELLINGS["notepad"](TEXT))
    assert backend.read("/notes.txt").file_data["content"] == TEXT


def test_an_upload_replaces_its_own_members_text_and_never_a_persons(writer, human):
    def upload(content):
        return CoslateBackend(writer).upload_files([("/skill.md", content)])[0].error

    assert [upload(b"One.\n"), upload(b"Two.\n")] == [None, None]
    human.shared.document("skill.md").append("Mine.\n")
    assert "text by human" in upload(b"Three.\n")
    assert "Delete it first" in upload(b"\xff\0")
    assert human.shared.document("skill.md").get() == "Two.\nMine.\n"


@pytest.mark.parametrize("ends", [("", ""), ("", "\n"), ("\n", ""), ("\n", "\n")])
def test_the_break_at_the_end_of_a_file_is_no_conflict(ends, backend, human):
    code = human.shared.documents.create("a.py", f"a = 1\n\nb = 2\n\nc = 3{ends[0]}")
    backend.read("/a.py")
    code.replace("c = 3", "c = 9")
    assert backend.write("/a.py", f"a = 5\n\nb = 2\n\nc = 3{ends[1]}").error is None
    assert code.get() == f"a = 5\n\nb = 2\n\nc = 9{ends[0]}"


def test_each_file_of_a_transfer_fails_by_itself(backend, server, admin, workspace):
    files = [("/a/b.txt", b"b"), ("/a", b"a"), ("/../c", b"c"), ("/c:d", b"\0"), ("/", b"")]
    errors = [None, "is_directory", "invalid_path", "invalid_path", "is_directory"]
    assert [one.error for one in backend.upload_files(files)] == errors
    assert [one.error for one in backend.download_files(["/a", "/../c", "/z"])] == [*errors[1:3], "file_not_found"]
    added = admin.workspace(workspace).call("member.add", {"name": "guest", "role": "viewer"})
    with Client(server.url, added["token"]) as guest:
        assert CoslateBackend(guest).read("/a/b.txt").file_data["content"] == "b"
        assert CoslateBackend(guest).upload_files([("/z", b"z")])[0].error == "permission_denied"


def test_a_server_that_is_down_raises(tokens, closed_url):
    with Client(closed_url, tokens["writer"], retry_for=0) as client, pytest.raises(UnavailableError):
        CoslateBackend(client).write("/a.md", "a")


@pytest.fixture
def closed_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
