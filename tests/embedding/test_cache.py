"""The compiled model in the user's cache."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memory import embedding
from memory.embedding import cache
from memory.embedding.onnx_backend import PROBES
from memory.errors import HalflifeError


@pytest.fixture
def copied(monkeypatch, tmp_path):
    """A cache of this test's own, filled by copying, which changes every file's time."""
    original = cache.compiled(build=True)
    monkeypatch.setenv("MEMORY_CACHE", str(tmp_path / "cache"))
    target = tmp_path / "cache" / "models" / original.name
    yield shutil.copytree(original, target, copy_function=shutil.copyfile)
    shutil.rmtree(tmp_path / "cache")


def test_a_damaged_cache_is_noticed_and_heals(copied, tmp_path):
    assert embedding.status().ready
    with open(copied / cache.WEIGHTS, "r+b") as file:
        file.write(b"same size, other bytes")
    assert not embedding.status().ready
    os.truncate(copied / cache.TABLE, 1000)
    (copied.parent / "killed.partial").mkdir()
    # The compiler is a child process, and must not import this in Halflife's place.
    (tmp_path / "memory.py").write_text("raise SystemExit(1)")

    assert cache.compiled(build=True) == copied
    assert embedding.status().ready
    assert not list(copied.parent.glob("*.partial"))


def test_a_model_that_gives_other_vectors_here_is_refused_and_compiled_again(copied):
    true_vector = embedding.load().embed_query(PROBES[0])
    (copied / cache.PROOF).write_bytes(embedding.load().embed_query("Why does it fail?").tobytes())
    cache._write_manifest(copied)
    embedding._load_onnx.cache_clear()
    with pytest.raises(HalflifeError, match="another kind of processor"):
        embedding.load(build=False)
    assert embedding.load().reproduces(true_vector.tobytes())


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_asked_once(monkeypatch, tmp_path, status):
    asked = []

    class Busy(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.headers.get("Authorization"))
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Busy) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_TOKEN", "private")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("MEMORY_CACHE", str(tmp_path / "cache"))
        with pytest.raises(HalflifeError, match=f"answers {status}"):
            embedding.load()
        hub.shutdown()
    assert asked == [None]


def test_nothing_is_built_unless_allowed(monkeypatch, tmp_path):
    monkeypatch.setenv("MEMORY_CACHE", str(tmp_path / "cache"))
    with pytest.raises(HalflifeError, match="memory index") as refused:
        embedding.load(build=False)
    assert refused.value.code == "no_model"
    assert not (tmp_path / "cache").exists()


def test_an_agents_search_does_not_wait_for_the_model(memory, cli, monkeypatch, tmp_path):
    memory.add("lesson", "Kilns cool slowly")
    monkeypatch.setenv("MEMORY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MEMORY_ACTOR", "codex")
    found = cli("search", "kiln")
    assert "Kilns cool slowly" in found.out and "memory index" in found.err
    assert not (tmp_path / "cache").exists()


def test_being_offline_is_said_plainly(monkeypatch, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("MEMORY_CACHE", str(tmp_path / "cache"))
        with pytest.raises(HalflifeError, match="offline"):
            embedding.load()


def test_importing_the_package_and_asking_its_status_loads_nothing_heavy():
    script = "import sys, memory.embedding as it; it.status(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "onnxruntime", "huggingface_hub", "torch"} & set(loaded)
