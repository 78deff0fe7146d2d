import hashlib
import io

import httpx
import pytest

from coslate import Client, ConflictError, ForbiddenError, InvalidInputError, NotFoundError, UnavailableError
from world import Relay

PIXELS = bytes(range(256)) * 4096


def test_a_handle_follows_a_rename_and_refuses_writes_once_it_is_deleted(writer, human):
    plan = writer.shared.document("notes/plan.md")
    assert (plan.exists(), plan.get()) == (False, "")
    plan.append("Ship on Friday.")
    human.shared.documents.rename("notes", "old")
    plan.append(" Or Monday.")
    assert [(one.path, one.bytes) for one in human.shared.documents.list()] == [("old/plan.md", 26)]

    human.shared.document("old/plan.md").delete()
    with pytest.raises(NotFoundError):
        plan.append("Lost?")
    assert not plan.exists()
    writer.shared.document("old/plan.md").undelete(to="plan.md")
    assert (plan.get(), plan.info().path) == ("Ship on Friday. Or Monday.", "plan.md")


def test_the_extension_chooses_how_a_rewrite_merges_and_its_conflicts_stay(writer, human):
    def clash(path, **options):
        text = writer.shared.documents.create(path, "One rises. Two falls. Three waits.\n")
        read = text.read()
        human.shared.document(path).replace("One rises", "One sinks")
        result = text.merge(read, read.text.replace("Three waits", "Three goes"), **options)
        return len(result.conflicts), len(text.suggestions.get())

    assert [clash("a.md"), clash("a.py"), clash("b.py", format="prose")] == [(0, 0), (1, 1), (0, 0)]


def test_a_commenter_comments_and_suggests_and_changes_nothing(server, admin, workspace, human):
    plan = human.shared.documents.create("plan.md", "Ship on Friday.")
    with Client(server.url, admin.workspace(workspace).members.add("reviewer", role="commenter")) as reviewer:
        theirs = reviewer.shared.document("plan.md")
        theirs.comments.add("Which one?", "Friday")
        made = theirs.suggest(lambda read: read.replace("Ship", "Sail"), note="We have a boat.")
        for change in (lambda: theirs.append("!"), lambda: theirs.suggestions.accept(made.ids)):
            with pytest.raises(ForbiddenError):
                change()
    assert [one.passage.text for one in plan.comments.get()] == ["Friday"]
    assert [one.note for one in plan.suggestions.get()] == ["We have a boat."]
    plan.suggestions.accept(group=made.group)
    assert (plan.get(), "reviewer" in {span.author for span in plan.blame()}) == ("Sail on Friday.", True)


def test_a_file_goes_up_from_bytes_a_path_a_file_or_chunks(writer, human, tmp_path):
    path = tmp_path / "shot.png"
    path.write_bytes(PIXELS)
    partly_read = io.BytesIO(b"skip" + PIXELS)
    partly_read.read(4)
    for index, content in enumerate([PIXELS, path, partly_read, iter([PIXELS[:5], PIXELS[5:]])]):
        stored = writer.shared.documents.upload(f"shots/é & {index}+.png", content)
        assert (stored.hash, stored.type) == (hashlib.sha256(PIXELS).hexdigest(), "image/png")
        assert human.shared.documents.download(f"shots/é & {index}+.png") == PIXELS
    assert writer.shared.documents.upload("empty.bin", b"", type="application/x-none").type == "application/x-none"


async def test_a_file_streams_both_ways(join):
    async def chunks():
        for _ in range(4):
            yield PIXELS

    files = join("writer").private.documents
    assert (await files.upload("big.bin", chunks())).bytes == len(PIXELS) * 4
    received = [chunk async for chunk in files.download_stream("big.bin")]
    assert len(received) > 1
    assert b"".join(received) == PIXELS * 4
    with pytest.raises(NotFoundError):
        await anext(join("human").shared.documents.download_stream("big.bin"))


def test_an_upload_can_be_conditional(writer):
    files = writer.shared.documents
    first = files.upload("a.bin", b"1", exist_ok=False)
    files.upload("a.bin", b"2", replaces=first.hash)
    for condition in ({"replaces": first.hash}, {"exist_ok": False}):
        with pytest.raises(ConflictError):
            files.upload("a.bin", b"3", **condition)
    assert (files.download("a.bin"), files.download("a.bin", hash=first.hash)) == (b"2", b"1")


def test_an_upload_whose_answer_is_lost_is_repeated_only_if_it_can_be_read_again(server, tokens):
    lose = []

    def after(request, response):
        if lose:
            raise lose.pop()

    files = Client(server.url, tokens["writer"], http=httpx.Client(transport=Relay(after))).shared.documents
    lose.append(httpx.ReadError("lost"))
    assert files.upload("a.bin", io.BytesIO(PIXELS), exist_ok=False).bytes == len(PIXELS)
    lose.append(httpx.ReadError("lost"))
    with pytest.raises(UnavailableError, match="only once"):
        files.upload("a.bin", iter([b"once"]))
    assert files.download("a.bin") == b"once"


@pytest.mark.parametrize(
    ("path", "content", "options", "cause"),
    [
        ("../a.bin", PIXELS, {}, r"\.\."),
        ("a.bin", "text", {}, "create"),
        ("a.bin", io.StringIO("text"), {}, "binary mode"),
        ("a.bin", b"", {"type": "image/png\r\nx: y"}, "media type"),
    ],
    ids=["path", "text", "text file", "type"],
)
def test_a_bad_upload_names_its_cause_and_leaves_nothing(writer, path, content, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        writer.shared.documents.upload(path, content, **options)
    assert writer.shared.documents.list() == []


def test_an_exact_search_goes_on_through_its_pages(writer):
    writer.shared.documents.create("log.txt", "".join(f"line {number}\n" for number in range(1, 251)))
    assert [one.line for one in writer.shared.documents.grep("line", limit=None)] == list(range(1, 251))
    assert len(writer.shared.documents.grep("line", limit=120)) == 120
