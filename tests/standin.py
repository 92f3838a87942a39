"""Scripted stand-ins for three model APIs on loopback, and the real harnesses aimed at them."""

import contextlib
import json
import os
import select
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SUMMARY = "The goal is to port the mailer."
"""The answer once the script has run out, and to a request that offers no tools."""


def call(name, /, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def say(text):
    return {"type": "text", "text": text}


def _messages_events(blocks, number):
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "stand-in"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, delta = say(""), {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"id": f"toolu_{number}_{index}", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "end_turn" if blocks[-1]["type"] == "text" else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses_events(blocks, number):
    yield {"type": "response.created", "response": {"id": f"response_{number}"}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            content = [{"type": "output_text", "text": block["text"]}]
            item = {"type": "message", "role": "assistant", "content": content}
        else:
            item = {"type": "custom_tool_call", "name": block["name"]}
            item |= {"call_id": f"call_{number}_{index}", "input": block["input"]["source"]}
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 5000, "output_tokens": 1, "total_tokens": 5001}
    yield {"type": "response.completed", "response": {"id": f"response_{number}", "usage": usage}}


def _gemini_response(blocks):
    parts = [
        {"text": block["text"]}
        if block["type"] == "text"
        else {"functionCall": {"name": block["name"], "args": block["input"]}}
        for block in blocks
    ]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 50_000, "candidatesTokenCount": 1, "totalTokenCount": 50_001}
    return json.dumps({"candidates": [candidate], "usageMetadata": usage})


def _answer(path, blocks, number):
    """The content type and the body, in the form of the API that `path` belongs to."""
    if ":generateContent" in path:
        # Only a compression asks in this way, and it expects its summary between these tags.
        snapshot = say(f"<state_snapshot>{SUMMARY}</state_snapshot>")
        return "application/json", _gemini_response([snapshot])
    if ":streamGenerateContent" in path:
        return "text/event-stream", f"data: {_gemini_response(blocks)}\n\n"
    events = _responses_events if path.endswith("/responses") else _messages_events
    lines = [
        f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events(blocks, number)
    ]
    return "text/event-stream", "".join(lines)


@contextlib.contextmanager
def model(script):
    """Answer each request that offers tools with the next turn. Yields the URL and the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if "count_tokens" in self.path or "countTokens" in self.path:
                kind, text = "application/json", '{"input_tokens": 10, "totalTokens": 10}'
            else:
                requests.append(body)
                # Codex lists its tools among the items of `input`.
                offers_tools = body.get("tools") or "input" in body
                turn = script.pop(0) if script and offers_tools else say(SUMMARY)
                blocks = turn if isinstance(turn, list) else [turn]
                kind, text = _answer(self.path, blocks, len(requests))
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def environment(**more):
    """What a harness needs of the test's environment. It has none of the user's keys."""
    kept = ("PATH", "PYTHONPATH", "HOME", "HF_HOME", "MEMORY_CACHE", "MEMORY_TODAY")
    return {name: os.environ[name] for name in kept if name in os.environ} | more


def run(arguments, variables):
    """All that one run of a harness shows its user."""
    done = subprocess.run(
        arguments,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def claude(program, url, *arguments):
    """One run of Claude Code in the current folder and HOME, with no other traffic."""
    return run([program, "-p", *arguments], claude_variables(url))


def claude_variables(url):
    return environment(
        ANTHROPIC_BASE_URL=url,
        ANTHROPIC_API_KEY="dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        DISABLE_TELEMETRY="1",
        DISABLE_AUTOUPDATER="1",
        DISABLE_ERROR_REPORTING="1",
    )


_CODEX_SETTINGS = """\
model_provider = "standin"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
approval_policy = "never"
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
features = {{plugins = false, apps = false}}
model_providers.standin = {{name = "standin", base_url = "{url}/v1", wire_api = "responses"}}
projects.{project}.trust_level = "trusted"
"""


def codex_settings(url):
    return _CODEX_SETTINGS.format(url=url, project=json.dumps(os.getcwd()))


def codex(program, url, *arguments):
    """The same for Codex. The option stands for the user's approval of the test's own hooks."""
    write_in_home(".codex/config.toml", codex_settings(url))
    return run([program, "exec", "--dangerously-bypass-hook-trust", *arguments], environment())


def copilot(program, url, *arguments):
    """The same for Copilot CLI."""
    return run([program, *arguments], copilot_variables(url))


def copilot_in_terminal(program, url, *arguments):
    return in_terminal([program, *arguments], copilot_variables(url), "open sidebar")


def copilot_variables(url):
    return environment(
        COPILOT_OFFLINE="true",
        COPILOT_AUTO_UPDATE="false",
        COPILOT_PROVIDER_BASE_URL=url,
        COPILOT_PROVIDER_TYPE="anthropic",
        COPILOT_PROVIDER_API_KEY="dummy",
        COPILOT_MODEL="claude-sonnet-4.5",
        COPILOT_ALLOW_ALL="true",  # This also trusts the folder.
    )


def gemini(program, url, *arguments):
    """The same for Gemini CLI."""
    return run([program, "--yolo", *arguments], _prepare_gemini(url))


def gemini_in_terminal(program, url, *arguments):
    return in_terminal([program, "--yolo", *arguments], _prepare_gemini(url), "Type your message")


@contextlib.contextmanager
def in_terminal(command, variables, greeting):
    """Yields a function that enters a line, and waits until the screen shows some text."""
    import pty
    import termios

    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    variables = variables | {"TERM": "xterm-256color"}

    def wait_for(text):
        screen = b""
        deadline = time.monotonic() + 60
        # Keys are lost while it draws, so this also waits for the screen to come to rest.
        while (
            is_drawing := select.select([keyboard], [], [], 1)[0]
        ) or text.encode() not in screen:
            assert time.monotonic() < deadline, screen[-3000:].decode(errors="replace")
            if is_drawing:
                screen += os.read(keyboard, 2**16)

    def enter(line, *, until):
        os.write(keyboard, line.encode())
        wait_for(line)
        os.write(keyboard, b"\r")
        wait_for(until)

    with subprocess.Popen(command, env=variables, start_new_session=True, **streams) as process:
        try:
            wait_for(greeting)
            yield enter
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            os.close(keyboard)
            os.close(terminal)


def _prepare_gemini(url):
    """Write its settings, and return its environment."""
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
        "model": {"name": "gemini-2.5-pro"},
    }
    write_in_home(".gemini/settings.json", json.dumps(settings))
    return environment(GEMINI_API_KEY="dummy", GOOGLE_GEMINI_BASE_URL=url)


def write_in_home(name, text):
    path = Path.home() / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
