"""A hub on loopback that refuses a download after it has begun."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memory.embedding.models import DEFAULT_MODEL, DEFAULT_REVISION

FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
CONTENT = b"x" * 1000
OTHER_MODEL = "cellar/barrels"
# The hub's client reads its address when it is imported, so each download has its own process.
DOWNLOAD = """
import sys
from memory.embedding import hub
from memory.errors import HalflifeError
try:
    print(*sorted(path.name for path in hub.fetch(sys.argv[1], download=True).iterdir()))
except HalflifeError as error:
    print(error.code, error.message)
"""


class Hub(BaseHTTPRequestHandler):
    """Answers `server.status` at `server.step`, and is an ordinary hub until then."""

    def do_GET(self):
        server = self.server
        name = self.path.rpartition("/")[2]
        step = f"{self.command} {name}" if name in FILES else "api"
        server.requests.append((step, self.headers.get("Authorization")))
        if step == "GET model.safetensors" and server.step == "resume":
            server.step = step
            self.answer(200, CONTENT, sent=len(CONTENT) // 2)
        elif step == server.step:
            self.answer(server.status, b"")
        elif name in FILES:
            self.answer(200, CONTENT)
        elif "/tree/" in self.path:
            files = [
                {"type": "file", "path": one, "size": len(CONTENT), "oid": "0" * 40}
                for one in FILES
            ]
            self.answer(200, json.dumps(files).encode())
        else:
            self.answer(200, json.dumps({"id": OTHER_MODEL, "sha": DEFAULT_REVISION}).encode())

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, body, sent=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "3600")
        self.send_header("X-Repo-Commit", DEFAULT_REVISION)
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.send_header("X-Xet-Hash", "0" * 64)
        self.send_header("X-Xet-Refresh-Route", f"{os.environ['HF_ENDPOINT']}/xet")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])


@pytest.fixture
def download(monkeypatch, own_cache):
    """Gives what the download printed, and each request's step and credentials."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_HUB_DISABLE_XET"):
            monkeypatch.delenv(name, raising=False)

        def download(name, step=None, status=None, token="walnut"):
            monkeypatch.setenv("HF_TOKEN", token)
            server.step, server.status, server.requests = step, status, []
            command = [sys.executable, "-c", DOWNLOAD, name]
            return subprocess.check_output(command, text=True, timeout=120), server.requests

        yield download
        server.shutdown()


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("step", ["HEAD model.safetensors", "GET model.safetensors", "resume"])
def test_a_busy_hub_ends_a_download_with_no_retry(download, step, status):
    printed, requests = download(DEFAULT_MODEL, step, status)
    assert printed.startswith("no_model") and f"answers {status}" in printed
    steps = [step for step, _ in requests]
    assert steps.count("HEAD model.safetensors") == 1
    assert steps.count("GET model.safetensors") <= (2 if step == "resume" else 1)
    assert "GET tokenizer.json" not in steps


def test_a_download_that_broke_off_at_its_last_file_is_finished(download):
    download(OTHER_MODEL, f"GET {FILES[-1]}", 500)
    assert download(OTHER_MODEL)[0].split() == list(FILES)
    assert download(OTHER_MODEL)[1] == []


def test_the_default_model_comes_after_a_failure_and_never_gets_the_token(download):
    _, first = download(DEFAULT_MODEL, "GET model.safetensors", 500)
    printed, second = download(DEFAULT_MODEL)
    assert printed.split() == list(FILES)
    assert not any(credentials for _, credentials in first + second)


@pytest.mark.parametrize(
    ("name", "step", "token", "advice"),
    [
        (DEFAULT_MODEL, "api", "walnut", "Check HF_ENDPOINT"),
        (OTHER_MODEL, "api", "walnut", "Renew HF_TOKEN"),
        (OTHER_MODEL, "GET config.json", "walnut", "Renew HF_TOKEN"),
        (OTHER_MODEL, "api", "", "Set HF_TOKEN"),
    ],
)
def test_refused_credentials_are_named(download, name, step, token, advice):
    printed, _ = download(name, step, 401, token)
    assert "refused the credentials" in printed and advice in printed
    assert "[model] name" not in printed and "walnut" not in printed
