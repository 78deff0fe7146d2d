"""JWTs in place of tokens."""

import json
import time
from queue import Queue

import pytest

from coslate import Admin, Client, InvalidInputError, UnauthorizedError
from coslate._adapter import _mcp, _reply
from coslate.live import Replica
from world import KEY, Server, node


@pytest.fixture(scope="module")
def signing(tmp_path_factory):
    issuer = node("issuer.mjs")
    flags = ("--jwks-url", issuer.stdout.readline().strip(), "--jwt-issuer", "app", "--jwt-audience", "coslate")
    server = Server(tmp_path_factory.mktemp("sign-in"), *flags)

    def sign(**claims):
        claims = {"iss": "app", "aud": "coslate", "exp": time.time() + 600, **claims}
        print(json.dumps(claims), file=issuer.stdin, flush=True)
        return issuer.stdout.readline().strip()

    with Admin(server.url, KEY) as admin:
        yield server.url, sign, admin
    server.kill()
    issuer.communicate()


def test_a_jwt_joins_its_workspace_and_is_replaced_once_it_has_expired(signing, workspace):
    url, sign, admin = signing
    admin.create_workspace(workspace)
    claims = {"sub": "林?>", "workspace": workspace, "role": "editor"}
    jwts = [sign(**claims), sign(**claims, exp=1)]
    with Client(url, jwts.pop) as me:
        assert me.whoami() == admin.workspace(workspace).members.find("林?>")
    assert jwts == []


def test_a_replica_outlives_its_jwt_with_a_token_function_and_otherwise_closes(signing, workspace):
    url, sign, admin = signing
    admin.create_workspace(workspace)
    claims = {"sub": "ann", "name": "Ann 林", "workspace": workspace, "role": "editor"}
    brief = sign(**claims, exp=time.time() + 3)
    errors, statuses = Queue(), Queue()
    with Replica(url, [sign(**claims), brief].pop) as me, Replica(url, brief) as fixed:
        me.on("status", statuses.put)
        fixed.on("error", errors.put)
        assert me.member.display_name == "Ann 林"
        assert statuses.get() == "offline"
        me.shared.counter("steps").add()
        me.saved()
        assert admin.workspace(workspace).shared.counter("steps").get() == 1
        assert isinstance(errors.get(), UnauthorizedError)
        with pytest.raises(UnauthorizedError, match="JWT"):
            fixed.shared.counter("steps").add()


def test_a_jwt_that_names_no_workspace_is_told_one_for_operations_and_tools(signing, workspace, monkeypatch):
    url, sign, admin = signing
    admin.create_workspace(workspace)
    ann = admin.workspace(workspace).members.enroll("ann", display_name="Ann")
    jwt = sign(sub="ann")
    with Client(url, jwt) as me, pytest.raises(InvalidInputError, match="workspace="):
        me.whoami()
    with Client(url, jwt, workspace=workspace) as me:
        reply = _reply(_mcp("tools/call", name="rewrite", arguments={"path": "a.md", "text": "Hello"})(me))
        assert reply.error is None
    monkeypatch.setenv("COSLATE_WORKSPACE", workspace)
    with Client(url, jwt) as me:
        assert me.whoami() == ann
        assert me.call("text.get", {"document": "a.md"})["text"] == "Hello"


def test_a_removed_member_joins_again_once_it_is_allowed(signing, workspace):
    url, sign, admin = signing
    admin.create_workspace(workspace)
    members = admin.workspace(workspace).members
    name = members.enroll("ann").name
    members.remove(name)
    assert (members.find("ann"), members.list_removed()) == (None, (name,))
    with Client(url, sign(sub="ann", workspace=workspace, role="viewer")) as me:
        with pytest.raises(UnauthorizedError):
            me.whoami()
        members.allow(name)
        assert me.whoami().role == "viewer"
