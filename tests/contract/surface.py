"""The public interface as lines of text, one for each thing that a program may rely on."""

import ast
import asyncio
import dataclasses
import inspect
import json
import os
import re
import shlex
import sys
from pathlib import Path

import click
import logs
from helpers import MEMORY, commands, commit_all, decision, git, write_note
from mcp import Client, StdioServerParameters

import memory
from memory import results, tokens, window
from memory.integrations.html.report import write_report
from memory.notes.schema import KEYS
from memory.settings import DEFAULTS

NOTE_FIELDS = {"layer", *(field.name for field in dataclasses.fields(memory.Note))}
VARIABLE = re.compile(r"(MEMORY|CLAUDE|CODEX|CURSOR|GEMINI|XDG|HF)_[A-Z_]*[A-Z]|NO_COLOR")

TOUR = """
init
index
add preference "Keep answers short"
add decision "Jobs run on SQS" --owner ops --source call --supersedes jobs-run-on-postgresql
accept jobs-run-on-sqs
reject drop-the-nightly-export --reason no
show jobs-run-on-sqs
edit plain --tag x
list --all
fact set billing port 1
fact get billing
fact unset billing port --reason closed
search "jobs on Kafka" --explain
related pull-before-you-push
context --budget 90
binding
check "Run the jobs on Redis"
dispute plain --reason outdated
incidents
review
check --diff HEAD
index --conversations --from talks
recall "reset the database" --from talks
learn --from talks
confirm plain
forget plain --reason wrong
restore plain
prune --today 2027-01-01 --dry-run
log
skill promote pull-before-you-push --name pull-first --when "Before a push" --example "push it"
skill match --command "git push"
skill test
skill export
overlap
import AGENTS.md
import outside
sync
merge-driver --install
setup cursor
handoff save --goal Ship --decision jobs-run-on-sqs
handoff show
goal Ship
audit requests.jsonl --vs requests.jsonl
spill -- seq 9000
tools weather --from tools.json
digest timestamps AGENTS.md outside
lint
eval
cron
cron --run incidents
report
doctor
completion bash
show missing
"""

FAILURES = """
show missing
show port
list --type nonsense
list --store nowhere
lst
add decision Unowned
add lesson Leak --body ghp_0123456789abcdefghijklmnopqrstuvwxyzAB
accept jobs-run-on-redis
restore jobs-run-on-redis
import missing
audit AGENTS.md
eval tools.json
spill -- no-such-program
"""


def all_lines(cli):
    """Needs a copy of the frozen store in the current folder, and changes it."""
    return {
        *command_lines(),
        *library_lines(),
        *class_lines(),
        *source_lines(),
        *mcp_lines(),
        *json_lines(cli),
        *failure_lines(cli),
        *(f"key {key}" for key in KEYS),
        *(f"setting {key}" for key in DEFAULTS),
        *(f"setting {key} = {value!r}" for key, value in DEFAULTS.items()),
    }


def command_lines():
    for name, command in commands().items():
        yield f"command {name}"
        arguments = [param for param in command.params if isinstance(param, click.Argument)]
        for position, argument in enumerate(arguments):
            required = ", required" if argument.required else ""
            yield f"command {name}: argument {position}{required}"
            yield from choice_lines(f"command {name}: argument {position}", argument)
        for option in command.params:
            if isinstance(option, click.Option):
                yield from option_lines(f"command {name}", option)


def option_lines(command, option):
    value = "" if option.is_flag else " VALUE"
    required = ", required" if option.required else ""
    for flag in option.opts + option.secondary_opts:
        yield f"{command}: {flag}{value}{required}"
    name = f"{command}: {option.opts[0]}"
    if option.multiple:
        yield f"{name} may be repeated"
    if isinstance(option.default, str | int | float) and option.default:
        yield f"{name} = {option.default!r}"
    yield from choice_lines(name, option)


def choice_lines(name, param):
    if isinstance(param.type, click.Choice):
        yield from (f"{name} may be {choice}" for choice in param.type.choices)


def parameter_lines(name, function):
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        keyword_only = parameter.kind is parameter.KEYWORD_ONLY
        kind = "keyword" if keyword_only else f"{parameter.kind.description} {position}"
        if parameter.default is parameter.empty:
            yield f"{name}: {parameter.name}, {kind}, required"
            continue
        yield f"{name}: {parameter.name}, {kind}"
        if not callable(parameter.default):
            yield f"{name}: {parameter.name} = {parameter.default!r}"


def member_lines(name, cls):
    for member_name, member in inspect.getmembers(cls):
        if member_name.startswith("_"):
            continue
        if isinstance(member, property):
            yield f"{name}.{member_name}"
        elif inspect.isfunction(member) or inspect.ismethod(member):
            yield from parameter_lines(f"{name}.{member_name}", member)


def exported():
    """Everything that can be imported, by its full name."""
    names = {
        "memory.integrations.html.report.write_report": write_report,
        "memory.tokens.estimate_tokens": tokens.estimate_tokens,
    }
    for module in (memory, results, window):
        names |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    return names


def library_lines():
    for name, value in exported().items():
        if dataclasses.is_dataclass(value):
            fields = (field.name for field in dataclasses.fields(value))
            yield from (f"library {name}.{field}" for field in fields if field[0] != "_")
        else:
            yield from parameter_lines(f"library {name}", value)
        if inspect.isclass(value):
            yield from member_lines(f"library {name}", value)


def class_lines():
    """The attributes of every class that a caller can be handed, such as `Window`'s `Call`."""
    pending = list(exported().values())
    seen = set(pending)
    while pending:
        value = pending.pop()
        if inspect.isclass(value):
            attributes = attributes_of(value)
            yield from (f"class {value.__name__}.{name}" for name in attributes)
            if value not in exported().values():
                yield from member_lines(f"class {value.__name__}", value)
        for cls in classes_returned_by(value) - seen:
            seen.add(cls)
            pending.append(cls)


def attributes_of(cls):
    """A class's public fields and the attributes that its `__init__` sets, with annotations."""
    attributes = {}
    for base in cls.__mro__:
        attributes |= inspect.get_annotations(base)
    if inspect.isfunction(cls.__init__) and not dataclasses.is_dataclass(cls):
        source = inspect.getsource(cls.__init__)
        attributes |= dict(re.findall(r"(?m)^ +self\.(\w+)(?:: (.+?))? = ", source))
    return {name: kind for name, kind in attributes.items() if not name.startswith("_")}


def classes_returned_by(value):
    """Halflife's classes that `value`'s public attributes and return annotations name."""
    functions, annotations = [value], []
    if inspect.isclass(value):
        public = [member for name, member in inspect.getmembers(value) if name[0] != "_"]
        functions = [member.fget if isinstance(member, property) else member for member in public]
        annotations += attributes_of(value).values()
    annotations += [
        inspect.get_annotations(function).get("return")
        for function in functions
        if inspect.isroutine(function)
    ]
    scope = vars(sys.modules[value.__module__])
    named = []
    for dotted in re.findall(r"[\w.]+", repr(annotations)):
        module, _, name = dotted.rpartition(".")
        named.append(getattr(sys.modules.get(module), name, None) or scope.get(name))
    return {cls for cls in named if inspect.isclass(cls) and cls.__module__.startswith("memory.")}


def source_lines():
    """Every error code and environment variable that the source names."""
    for file in Path(memory.__file__).parent.rglob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        yield from (f"variable {text}" for text in strings_in(tree) if VARIABLE.fullmatch(text))
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and node.args:
                callee = ast.unparse(node.func)
                if callee in ("HalflifeError", "super().__init__"):
                    yield from (f"error {code}" for code in strings_in(node.args[0]))
                elif callee == "_fail":
                    yield from (f"error {code}" for code in strings_in(node.args[1]))


def strings_in(tree):
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def mcp_lines():
    async def list_tools():
        server = StdioServerParameters(command=MEMORY, args=["mcp"], env=dict(os.environ))
        async with Client(server) as client:
            return (await client.list_tools()).tools

    for tool in asyncio.run(list_tools()):
        yield f"mcp {tool.name}"
        for name, schema in tool.input_schema["properties"].items():
            argument = f"mcp {tool.name}: {name}"
            default = f" = {schema['default']!r}" if "default" in schema else ", required"
            yield f"{argument}, {schema['type']}{default}"
            yield from (f"{argument} may be {choice}" for choice in schema.get("enum", ()))


def field_paths(value, path):
    """Fields as dotted paths. A note's own are listed once, wherever notes occur."""
    if isinstance(value, list):
        for item in value:
            yield from field_paths(item, path)
    elif isinstance(value, dict):
        is_note = {"id", "layer", "strength"} <= value.keys()
        if is_note:
            yield f"{path} is a note"
        for key, item in value.items():
            inner = f"json note.{key}" if is_note and key in NOTE_FIELDS else f"{path}.{key}"
            yield inner
            yield from field_paths(item, inner)


def json_lines(cli):
    decision("stale", created="2020-01-01")
    Path("AGENTS.md").write_text("- Store all timestamps in UTC, never in 2 zones.\n")
    Path("CLAUDE.md").write_text("- Store all timestamps in UTC, never in 3 zones.\n")
    Path("outside").mkdir()
    Path("outside/picture.png").write_bytes(bytes(64))
    Path("outside/page.md").write_text("---\nrating: 5\n---\nText\n")
    tool = {"name": "weather", "description": "The forecast.", "input_schema": {}}
    Path("tools.json").write_text(json.dumps([tool]))
    request = {"system": "It is 2026-06-01 10:00.", "messages": [{"role": "user", "content": "Hi"}]}
    Path("requests.jsonl").write_text(json.dumps(request | {"max_tokens": 9, "tools": [tool]}))
    Path("talks").mkdir()
    for name in "abc":
        write_conversation(name)
    forbids = {"code": ["*eval(*"]}
    decision("no-eval", applies_to=["*.py"], forbids=forbids)
    write_note("lessons/old-module", body="See `src/old_module.py`.")
    Path("src").mkdir()
    Path("src/old_module.py").write_text("pass\n")
    Path("app.py").write_text("pass\n")
    commit_all()
    Path("src/old_module.py").unlink()
    Path("app.py").write_text("eval(text)\n")
    cli("prune")
    git("init", "--bare", ".memory/remote.git")
    git("remote", "add", "origin", Path(".memory/remote.git").absolute())
    git("push", "-u", "origin", "main")
    for line in TOUR.strip().splitlines():
        name = next(name for name in commands() if f"{line} ".startswith(f"{name} "))
        yield from field_paths(cli.json(*shlex.split(line), status=None), f"json {name}: ")


def write_conversation(name):
    records = (
        logs.user(f"{name}0", None, "Reset the database."),
        logs.bash(f"{name}1", f"{name}0", "make reset"),
        logs.result(f"{name}2", f"{name}1", "Exit code 2\nERROR: the database is in use", True),
    )
    lines = (json.dumps(record | {"sessionId": name}) + "\n" for record in records)
    Path(f"talks/{name}.jsonl").write_text("".join(lines))


def failure_lines(cli):
    """The code and exit status of some common failures. It runs after `json_lines`."""
    for line in FAILURES.strip().splitlines():
        result = cli("--json", *shlex.split(line), status=None)
        command = " ".join(line.split()[:3])
        yield f"failure of `{command}`: {result.json['error']['code']}, exit {result.status}"
