"""A real server from the built command line, and a relay that can lose its answers."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import httpx

ROOT = Path(__file__).resolve().parents[3]
KEY = "an-admin-key-for-the-python-tests"


class Server:
    def __init__(self, folder: Path, *flags: str):
        self.folder = folder
        self.flags = flags
        self.port = 0
        self.start()

    def start(self):
        main = ROOT / "dist/server/cli/main.js"
        assert main.exists(), "Run npm run build first."
        command = ["node", main, "serve", "--port", str(self.port), "--data", self.folder / "data", *self.flags]
        env = {name: value for name, value in os.environ.items() if not name.startswith("COSLATE_")}
        log = self.folder / "log"
        with log.open("a") as errors:
            self.process = subprocess.Popen(
                command, env={**env, "COSLATE_ADMIN_KEY": KEY}, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        self.url = next((word for line in self.process.stdout for word in line.split() if "http://" in word), None)
        assert self.url, log.read_text()
        self.port = httpx.URL(self.url).port

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def restart(self):
        self.kill()
        self.start()


class Relay(httpx.HTTPTransport):
    """Passes each request on, then lets `after` see the exchange or raise in place of the answer."""

    def __init__(self, after: Callable[[httpx.Request, httpx.Response], None]):
        super().__init__()
        self.after = after

    def handle_request(self, request):
        response = super().handle_request(request)
        response.read()
        self.after(request, response)
        return response


def operation_of(request: httpx.Request) -> str:
    return request.url.path.rsplit("/", 1)[1]


def node(script: str, **env: str) -> subprocess.Popen:
    """Starts a script of this folder, which imports the built library by its name."""
    return subprocess.Popen(
        ["node", Path(__file__).with_name(script)],
        env={**os.environ, **env},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
