"""The `memory` command. Every call starts here, so this imports next to nothing."""

import atexit
import gc
import os
import sys

from memory.cli import client
from memory.service.protocol import ATTACHED

# The commands that a running `memory serve` may answer.
_SERVED_COMMANDS = (["search"], ["related"], ["check"], ["context"], ["skill", "match"])
_OPTIONS_WITH_VALUE = ("--store", "--today", "--harness", "--budget", "--diff")


def run_as_program() -> None:
    """Run `main`, and skip Python's clean-up of modules, which takes a tenth of a quick command.

    Threads are still waited for, and the exit handlers of libraries still run.
    """
    status: object = None

    def end_process() -> None:
        if not isinstance(status, int):
            return
        try:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
        except (OSError, ValueError):
            return  # Python's own ending reports that.
        os._exit(status)

    atexit.register(end_process)  # The first to be registered is the last to run.
    try:
        main()
    except SystemExit as ending:
        status = ending.code
        raise


def main() -> None:
    arguments = sys.argv[1:]
    words, options = split_arguments(arguments)
    if os.environ.pop(ATTACHED, None):
        client.end_with_parent()
    # Garbage collection and NumPy's idle threads would cost about as much as loading the model.
    gc.set_threshold(200_000)
    if words[:1] in (["hook"], ["add"]) or gains_from_service(words):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if words[:1] == ["hook"]:
        client.run_hook(options | dict.fromkeys(words[1:], ""))
    if gains_from_service(words):
        try:
            status = client.ask_service(arguments, options.get("--store"))
        except KeyboardInterrupt:
            status = 130
        if status is not None:
            sys.exit(status)
    from memory.cli.app import run

    sys.exit(run(arguments))


def gains_from_service(words: list[str]) -> bool:
    """Whether a command only reads, uses the model, and needs no standard input."""
    name = words[:2] if words[:1] == ["skill"] else words[:1]
    has_argument = len(words) > len(name)
    return name in _SERVED_COMMANDS and has_argument and "-" not in words


def split_arguments(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The arguments that are not options, and each option with its value or "".

    This avoids click, which is slow to import. A call for help or the version has neither.
    """
    words: list[str] = []
    options: dict[str, str] = {}
    remaining = iter(arguments)
    for word in remaining:
        name, equals, value = word.partition("=")
        if word in ("-h", "--help", "--version"):
            return [], {}
        if word == "--":
            words += remaining
        elif word == "-" or not word.startswith("-"):
            words.append(word)
        elif name in _OPTIONS_WITH_VALUE and not equals:
            options[name] = next(remaining, "")
        else:
            options[name] = value
    return words, options
