import json
import shlex
import sys
from pathlib import Path

import pytest

_SCRIPT = """\
import pathlib, sys
folder = pathlib.Path(__file__).parent
with open(folder / "requests", "a", encoding="utf-8") as file:
    file.write(sys.stdin.read() + "\\0")
print((folder / "answer").read_text("utf-8"))
"""


class Model:
    """A command that prints the answer that it was given, and keeps its requests."""

    def __init__(self, folder):
        self._folder = folder
        (folder / "model.py").write_text(_SCRIPT)
        (folder / "requests").touch()
        self.command = shlex.join([sys.executable, str(folder / "model.py")])
        self.answers()

    def answers(self, *notes, text=None):
        Path(self._folder, "answer").write_text(text or json.dumps({"notes": notes}), "utf-8")

    @property
    def requests(self):
        return (self._folder / "requests").read_text("utf-8").split("\0")[:-1]


@pytest.fixture
def model(tmp_path_factory):
    return Model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def learn(cli, memory, model):
    """Runs `learn` on the folder `talks`, with the model answering these notes."""

    def run(*notes, options=()):
        model.answers(*notes)
        return cli.json("learn", "--with", model.command, "--from", "talks", *options)

    return run
