"""The admin's webhooks and feed."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from coslate import CoslateError, InvalidInputError


@pytest.fixture
def receiver():
    events = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            events.put(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", events
        server.shutdown()


def test_a_webhook_and_the_feed_tell_of_a_ready_task(admin, writer, workspace, receiver):
    url, events = receiver
    filters = {"types": ["task.ready"], "workspaces": [workspace]}
    webhook = admin.webhooks.create(url, **filters)
    assert webhook.secret.startswith("whsec_")
    assert webhook.secret not in repr(webhook)
    pages = admin.feed.follow(admin.feed.read("now").cursor, **filters)
    writer.call("task.add", {"tasks": [{"id": "row", "title": "Row"}]})

    page = next(pages)
    [event] = page.events
    assert (event.type, event.data.workspace, event.data.author) == ("task.ready", workspace, "writer")
    assert (event.data.task, event.data.path) == ("row", None)
    assert events.get(timeout=30)["id"] == event.id
    assert admin.feed.read(page.cursor, wait=0.01, **filters).events == []

    [listed] = admin.webhooks.list()
    assert (listed.id, listed.url, listed.types, listed.last_failure) == (webhook.id, url, ["task.ready"], None)
    admin.webhooks.delete(webhook.id)
    assert admin.webhooks.list() == []


def test_a_bad_url_and_a_foreign_cursor_are_refused(admin):
    with pytest.raises(InvalidInputError, match="http or https"):
        admin.webhooks.create("ftp://127.0.0.1/")
    with pytest.raises(CoslateError) as refusal:
        next(admin.feed.follow("0-0"))
    assert refusal.value.code == "stale"
