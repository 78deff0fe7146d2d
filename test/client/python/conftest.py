import os
import sys
import uuid

import pytest

from coslate import Admin, AsyncClient, Client
from world import KEY, Server

os.environ["OTEL_SDK_DISABLED"] = "true"
outside = []


def stay_on_loopback(event, args):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(args[1], tuple)):
        host = args[0] if event == "socket.getaddrinfo" else args[1][0]
        host = host.decode() if isinstance(host, bytes) else host
        if host not in (None, "localhost") and not host.startswith(("127.", "::1")):
            outside.append(host)
            raise OSError(f"The tests may not reach {host}.")


sys.addaudithook(stay_on_loopback)


@pytest.fixture(autouse=True)
def no_outside_calls():
    """A framework's telemetry would swallow the hook's error, so this looks at what was tried."""
    yield
    assert outside == []


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("coslate"))
    yield server
    server.kill()


@pytest.fixture
def admin(server):
    with Admin(server.url, KEY) as admin:
        yield admin


@pytest.fixture
def workspace():
    return f"w{uuid.uuid4().hex}"


@pytest.fixture
def tokens(admin, workspace):
    names = ["writer", "human", "boss", "analyst", "engineer", "critic"]
    return admin.create_workspace(workspace, members=names)


@pytest.fixture
def writer(server, tokens):
    with Client(server.url, tokens["writer"]) as client:
        yield client


@pytest.fixture
def human(server, tokens):
    with Client(server.url, tokens["human"]) as client:
        yield client


@pytest.fixture
async def join(server, tokens):
    """Makes a new asynchronous client for a member."""
    made = []

    def join(name, **options):
        made.append(AsyncClient(server.url, tokens[name], **options))
        return made[-1]

    yield join
    for client in made:
        await client.close()
