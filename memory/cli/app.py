"""The root command: it loads one command's module, runs it, and turns failures into messages."""

import contextlib
import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence

import click

from memory import __version__
from memory.cli.base import Run, global_options
from memory.errors import HalflifeError
from memory.support.text import decode_saved, suggestion

MENU: dict[str, dict[str, str]] = {
    "Write and read notes": {
        "init": "Create a store.",
        "add": "Record a lesson, decision, convention or preference.",
        "show": "Print one note.",
        "edit": "Change a note's text or keys.",
        "list": "List notes.",
        "learn": "List what recurs in conversations and is worth a note.",
        "fact": "Set, get or unset a fact about an entity.",
    },
    "Find": {
        "search": "Find notes by meaning and by keyword.",
        "context": "Print the briefing that an agent loads.",
        "recall": "Find what was said in past conversations.",
        "related": "Show a note's neighbours in the graph.",
    },
    "Decide": {
        "binding": "List the decisions and conventions in force.",
        "check": "Show the binding rules that bear on a plan or a change.",
        "accept": "Put a proposal into force.",
        "reject": "Turn a proposal down.",
        "incidents": "List what needs a person now.",
    },
    "Review and forget": {
        "review": "List the notes that are stale, disputed, in conflict or old.",
        "dispute": "Say that a note is wrong, and why.",
        "confirm": "Say that notes still hold, and restart their clocks.",
        "forget": "Archive a note, with a reason.",
        "restore": "Bring an archived or deleted note back.",
        "prune": "Archive what has decayed or expired.",
        "log": "Tell what came and what left, when, by whom and why.",
    },
    "Share with a team": {
        "skill": "Promote, match, test and export skills.",
        "overlap": "Find one rule stated in several places.",
        "import": "Bring in notes, decision records and rule files.",
        "share": "Move personal notes to the team.",
        "sync": "Commit the store's files, pull and push.",
        "merge-driver": "Merge two versions of a note. Git calls this.",
    },
    "Wire into agents": {
        "setup": "Install hooks, MCP and instructions for a harness.",
        "hook": "Answer one harness event from standard input.",
        "mcp": "Serve the store over MCP on standard input and output.",
        "handoff": "Save or show the state of a piece of work.",
        "goal": "Set or show the goal that hooks restate.",
    },
    "Keep a context window lean": {
        "audit": "Show where an agent's context window goes.",
        "spill": "Put large output in a file and print a receipt.",
        "tools": "Search a list of tool definitions.",
        "digest": "Read many files and return one page.",
    },
    "Look after the store": {
        "index": "Bring the index up to date.",
        "lint": "Check the notes.",
        "schema": "Print the JSON Schema of a note's frontmatter.",
        "eval": "Test that questions find the right notes.",
        "cron": "Print, install or remove the crontab lines.",
        "serve": "Watch, run the schedules and keep the model warm.",
        "report": "Write the store as one HTML page.",
        "doctor": "Check the installation and print each fix.",
        "completion": "Print the shell completion script.",
    },
}

COMMANDS = {name: summary for section in MENU.values() for name, summary in section.items()}

_SHARED_MODULES = {
    "notes": "init add show edit fact related",
    "standing": "binding accept reject incidents dispute confirm forget restore prune log",
    "agents": "context handoff goal hook",
    "team": "skill overlap",
    "sync": "sync merge-driver",
    "window": "audit tools digest",
    "upkeep": "index lint schema eval completion",
    "doctor": "doctor cron",
    "import_": "import",
}
"""The commands in each module of `cli/commands/`. Any other has a module of its own name."""

_FIXES_BY_ERRNO = {
    errno.ENOSPC: "Free some disk space and try again.",
    errno.EROFS: "It is read-only. In an agent's sandbox, use the MCP tools, which run outside.",
    errno.EACCES: "Check its permissions.",
    errno.ENOENT: "Check the path.",
}


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, COMMANDS)}")
        shared = (name for name, names in _SHARED_MODULES.items() if cmd_name in names.split())
        module = importlib.import_module(f"memory.cli.commands.{next(shared, cmd_name)}")
        commands = (item for item in vars(module).values() if isinstance(item, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, commands in MENU.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])


root = Root(
    "memory",
    help="Long-term memory for teams of AI agents: markdown notes in git, found by meaning.",
    epilog="`memory COMMAND --help` shows a command's options and an example.",
    params=global_options(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(__version__, prog_name="Halflife")(root)


def run(arguments: Sequence[str], invocation: Run | None = None) -> int:
    """Run one command line and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    invocation = invocation or Run()
    with contextlib.closing(invocation):
        try:
            decoded = [_decode_argument(argument) for argument in arguments]
            status = root.main(decoded, "memory", standalone_mode=False, obj=invocation)
            sys.stdout.flush()
        except click.UsageError as error:
            # Click may have stopped before it read `--json`.
            options = arguments[: arguments.index("--")] if "--" in arguments else arguments
            invocation.json = "--json" in options
            return _report_usage_error(invocation, error)
        except (click.Abort, KeyboardInterrupt):
            return 130
        except HalflifeError as error:
            return _fail(invocation, error.code, error.message, 2 if error.code == "usage" else 1)
        except BrokenPipeError:
            # Python flushes standard output at exit, which would raise the error again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            fix = _FIXES_BY_ERRNO.get(error.errno or 0, "")
            return _fail(invocation, "io", f"{place}{error.strerror or error}. {fix}".strip())
        except Exception as error:
            if os.environ.get("MEMORY_DEBUG"):
                raise
            hint = "This is a bug. Set MEMORY_DEBUG=1 for a traceback, and report it."
            return _fail(invocation, "internal", f"{type(error).__name__}: {error}. {hint}")
    return status or 0


def _decode_argument(argument: str) -> str:
    """Return the argument, decoded like a file's content if the locale could not decode it.

    The name of a file that exists is left as it is.
    """
    try:
        argument.encode()
    except UnicodeError:
        return argument if os.path.lexists(argument) else decode_saved(os.fsencode(argument))
    return argument


def _report_usage_error(invocation: Run, error: click.UsageError) -> int:
    message = error.format_message()
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        invocation.warn(message)
        return 2
    if not message.endswith((".", "?", "?)")):
        message += "."
    command_path = error.ctx.command_path if error.ctx else "memory"
    return _fail(invocation, "usage", f"{message} See `{command_path} --help`.", 2)


def _fail(invocation: Run, code: str, message: str, status: int = 1) -> int:
    """Print an error, as JSON or as text, and return the exit status."""
    if invocation.json:
        invocation.emit({"error": {"code": code, "message": message}}, "")
    else:
        invocation.warn(f"error: {message}")
    return status
