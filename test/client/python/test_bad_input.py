import socket
import threading
from datetime import datetime
from decimal import Decimal

import httpx
import pytest

from coslate import (
    Admin,
    Client,
    CoslateError,
    ForbiddenError,
    InvalidInputError,
    NotJsonError,
    UnauthorizedError,
    UnavailableError,
)
from world import KEY, Relay, operation_of

CYCLE = []
CYCLE.append(CYCLE)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"when": datetime(2030, 1, 2)}, r"'v'\['when'\]: a datetime is not JSON. Use .isoformat"),
        ([1, {2}], r"'v'\[1\]: a set is not JSON"),
        ({"a": [float("nan")]}, r"'v'\['a'\]\[0\]: nan is not a JSON number"),
        (float("-inf"), "inf is not a JSON number"),
        (2**53, "JavaScript would round it"),
        ({"id": -(10**5000)}, "JavaScript would round it"),
        (b"\xff", "a bytes is not JSON"),
        (Decimal(1), "a Decimal is not JSON"),
        ({1: "one"}, "the key 1 is not"),
        ("\ud83c", "half a character"),
        (CYCLE, "contains itself"),
    ],
    ids=lambda value: value.encode("unicode_escape").decode() if isinstance(value, str) else type(value).__name__,
)
def test_a_value_that_is_not_json_is_refused_with_its_path(writer, value, cause):
    before = writer.revision()
    with pytest.raises(NotJsonError, match=cause):
        writer.shared.value("v").set(value)
    with pytest.raises(NotJsonError):
        writer.send(value, to="human")
    assert writer.revision() == before


def test_a_schema_lets_no_bad_number_through(writer):
    with pytest.raises(InvalidInputError):
        writer.shared.value("v", list[float]).set([float("nan")])
    with pytest.raises(NotJsonError):
        writer.shared.value("v", int).set(2**53)
    with pytest.raises(InvalidInputError):
        writer.shared.value("v", dict).set({"a": float("nan")})


def test_integers_stay_integers_and_large_floats_stay_floats(writer):
    numbers = [0, 7, 2**53 - 1, -(2**53) + 1, 0.5, 1e20, 1e300, True]
    value = writer.shared.value("numbers")
    value.set(numbers)
    value.set(value.get())
    assert [(one, type(one)) for one in value.get()] == [(one, type(one)) for one in numbers]
    assert type(writer.shared.counter("count").add(2)) is int


def test_a_server_that_is_down_is_named(tokens):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(UnavailableError, match=f"Cannot reach the server at {url}") as caught:
            Client(url, tokens["writer"], retry_for=0.1).shared.value("v").get()
    assert caught.value.retryable
    assert tokens["writer"] not in str(caught.value)


def test_a_write_waits_for_a_server_that_comes_back(server, tokens):
    server.kill()
    starting = threading.Thread(target=server.start)
    starting.start()
    try:
        assert Client(server.url, tokens["writer"], retry_for=60).shared.counter("count").add() == 1
    finally:
        starting.join()


def test_a_wrong_token_gets_one_attempt(server, workspace, tokens, monkeypatch):
    tried = []
    http = httpx.Client(transport=Relay(lambda request, _: tried.append(request)))
    with pytest.raises(UnauthorizedError):
        Client(server.url, f"cos_{'0' * 48}_{workspace}", http=http).whoami()
    assert len(tried) == 1

    monkeypatch.delenv("COSLATE_TOKEN", raising=False)
    for token, cause in [(None, "set COSLATE_TOKEN"), ("tök en", "outside ASCII"), (KEY, "not a token")]:
        with pytest.raises(UnauthorizedError, match=cause):
            Client(server.url, token).whoami()
    with pytest.raises(UnauthorizedError):
        Admin(server.url, "wrong").list_workspaces()
    with pytest.raises(ForbiddenError):
        Admin(server.url, tokens["writer"]).list_workspaces()


def test_a_revoked_token_is_fetched_anew(server, admin, workspace, tokens):
    operator = admin.workspace(workspace)
    me = Client(server.url, lambda: operator.tokens.create("writer"))
    me.whoami()
    for token in operator.tokens.list("writer"):
        operator.tokens.revoke(token.id)
    assert me.whoami().name == "writer"


@pytest.mark.parametrize("url", ["localhost:4455", "ftp://127.0.0.1", "http://", "http://me:secret@127.0.0.1"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(InvalidInputError, match="not a server's address"):
        Client(url, "token")


def test_a_page_that_is_not_coslates_is_named():
    http = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, html="<p>Welcome</p>")))
    with pytest.raises(CoslateError, match="not as a Coslate server does"):
        Admin("http://127.0.0.1", KEY, http=http).list_workspaces()


@pytest.mark.parametrize("name", ["..", "a/b", "a?b", ""])
def test_a_name_stays_one_step_of_the_path(admin, name):
    with pytest.raises(InvalidInputError):
        admin.workspace(name).revision()


def test_an_async_function_is_refused_by_the_synchronous_client(writer):
    async def change(text):
        return text

    with pytest.raises(InvalidInputError, match="use AsyncClient"):
        writer.shared.text("notes").rewrite(change)


def losing_first_answers(*operations):
    pending = list(operations)

    def lose(request, _response):
        if operation_of(request) in pending:
            pending.remove(operation_of(request))
            raise httpx.ReadError("the answer was lost")

    return httpx.Client(transport=Relay(lose)), pending


def test_a_write_whose_answer_is_lost_takes_effect_once(server, tokens):
    http, pending = losing_first_answers("counter.add", "counter.add", "list.push")
    me = Client(server.url, tokens["writer"], http=http)
    assert me.shared.counter("count").add() == 1
    assert me.shared.list("items").append("one") == 1
    assert pending == []
    assert me.shared.counter("count").get() == 1


def test_a_token_whose_answer_is_lost_is_replaced(server, workspace):
    http, _ = losing_first_answers("workspace.create")
    admin = Admin(server.url, KEY, http=http)
    tokens = admin.create_workspace(workspace, members=["writer"])
    assert Client(server.url, tokens["writer"]).whoami().name == "writer"
    assert len(admin.workspace(workspace).tokens.list()) == 1
