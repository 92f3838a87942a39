"""The `memory` command. Every call starts here, so this imports next to nothing."""

import atexit
import gc
import os
import sys

_SERVED = (["search"], ["related"], ["check"], ["context"], ["skill", "match"])


def main() -> None:
    arguments = sys.argv[1:]
    words, store = split_arguments(arguments)
    _spare_a_short_process(words)
    if words[:1] == ["hook"]:
        from memory.cli.hook_entry import run_hook

        sys.exit(run_hook(arguments))
    if gains_from_service(words):
        from memory.cli.client import ask_service

        try:
            status = ask_service(arguments, store)
        except KeyboardInterrupt:
            status = 130
        if status is not None:
            sys.exit(status)

    from memory.cli.app import run

    sys.exit(run(arguments))


def _spare_a_short_process(words: list[str]) -> None:
    """Garbage collection and NumPy's idle threads would cost about as much as loading the model."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if words[:1] in (["hook"], ["add"]) or gains_from_service(words):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def gains_from_service(words: list[str]) -> bool:
    """Whether a command only reads, uses the model, and needs no standard input."""
    name = words[:2] if words[:1] == ["skill"] else words[:1]
    return name in _SERVED and len(words) > len(name) and "-" not in words


def split_arguments(arguments: list[str]) -> tuple[list[str], str | None]:
    """The words that are no options, and `--store`, without click. A call for help has none."""
    words: list[str] = []
    store = None
    rest = iter(arguments)
    for word in rest:
        if word in ("-h", "--help", "--version"):
            return [], None
        if word == "--":
            words += rest
        elif word == "--store":
            store = next(rest, None)
        elif word.startswith("--store="):
            store = word.partition("=")[2]
        elif word in ("--today", "--budget"):
            next(rest, None)
        elif word == "-" or not word.startswith("-"):
            words.append(word)
    return words, store
