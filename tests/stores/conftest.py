import json

import pytest


@pytest.fixture(autouse=True)
def without_the_model(isolated, monkeypatch, tmp_path_factory):
    """Where a note lies has nothing to do with its meaning, so these tests search by words."""
    monkeypatch.setenv("MEMORY_MODEL", str(tmp_path_factory.mktemp("no-model")))


@pytest.fixture
def told(cli):
    """All that a hook answers to one event, in a new conversation, as one text."""
    count = iter(range(1000))

    def send(payload, harness="claude-code"):
        payload = payload | {"session_id": f"talk-{next(count)}"}
        return cli("hook", "--harness", harness, stdin=json.dumps(payload)).out

    return send
