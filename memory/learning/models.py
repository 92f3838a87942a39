"""Putting a request to the user's own harness, or to any command, and reading its answer."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from memory.errors import HalflifeError
from memory.harnesses import HARNESSES
from memory.learning.request import SCHEMA
from memory.notes.credentials import masked
from memory.support.json_records import mapping, parsed
from memory.support.text import decode, one_line

TIMEOUT_SECONDS = 600


def ask(model: str, request: str, folder: Path | None, warn: Callable[[str], None]) -> list[Any]:
    """The `notes` of the answer, not yet checked. A command line is run in `folder`."""
    variables = os.environ | {"MEMORY_LEARNING": "1"}
    harness = HARNESSES.get(model.strip())
    if harness is None:
        return _notes_in(model, _run(model, model, request, folder, variables))
    # In an empty folder, the harness finds no project's instructions, hooks or servers.
    with tempfile.TemporaryDirectory() as empty:
        schema = Path(empty, "schema.json")
        schema.write_text(json.dumps(SCHEMA), "utf-8")
        call = harness.headless(schema)
        program = shutil.which(call.words[0])
        if program is None:
            raise _failed(model, f"`{call.words[0]}` is not on PATH")
        for name in filter(variables.get, call.key_variables):
            if call.has_login:
                del variables[name]
            else:
                warn(f"{harness.title} has no login, so it spends the key in {name}.")
        output = _run(model, [program, *call.words[1:]], request, Path(empty), variables)
    try:
        return _notes_in(model, harness.answer_in(output))
    except ValueError as error:
        raise _failed(model, str(error)) from None


def _run(
    model: str,
    command: str | Sequence[str],
    request: str,
    folder: Path | None,
    variables: dict[str, str],
) -> str:
    with subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(request.encode(), TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise _failed(model, f"no answer came in {TIMEOUT_SECONDS} seconds") from None
        finally:
            # Whatever it has started must not go on spending.
            with contextlib.suppress(OSError, AttributeError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
    if process.returncode:
        # A harness may repeat the request before it gives its reason.
        reason = mapping(parsed(decode(output))).get("result") or decode(errors or output)[-400:]
        raise _failed(model, f"it ended with status {process.returncode}: {reason}")
    return decode(output)


def _notes_in(model: str, answer: str) -> list[Any]:
    # A model may put its JSON into a code fence, or a sentence before it.
    notes = mapping(parsed(answer[answer.find("{") : answer.rfind("}") + 1])).get("notes")
    if not isinstance(notes, list):
        raise not_the_schema(model, answer)
    return notes


def not_the_schema(model: str, answer: object) -> HalflifeError:
    return _failed(model, f"its answer is not in the form that was asked for: {answer}")


def _failed(model: str, reason: str) -> HalflifeError:
    name, cause = (one_line(masked(text), 400).rstrip(".") for text in (model, reason))
    return HalflifeError("model_failed", f"Learning with `{name}` failed: {cause}.")
