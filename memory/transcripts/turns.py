"""Reading what was said and done in a harness's transcript."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memory.errors import HalflifeError
from memory.transcripts.api_shapes import text_of
from memory.transcripts.events import Turn, utc
from memory.transcripts.intent import typed_text
from memory.transcripts.json_records import Warn, mapping, records, sequence

__all__ = ["Transcript", "Turn", "read_transcript"]


@dataclass(frozen=True)
class Transcript:
    path: Path
    harness: str
    conversation: str
    folder: str
    is_subagent: bool
    warn: Warn

    def turns(self, commands: bool = True) -> Iterator[Turn]:
        calls: dict[str, Turn] = {}
        seen = set()
        for line, record in records(self.path, self.warn):
            kind, uuid = record.get("type"), record.get("uuid") or str(line)
            if kind not in ("user", "assistant") or uuid in seen or record.get("isMeta"):
                continue
            seen.add(uuid)
            at = utc(record.get("timestamp"))
            content = mapping(record.get("message")).get("content")
            if record.get("isCompactSummary"):
                yield Turn("compaction", uuid, line, at, text_of(content))
                continue
            parts = sequence(content) or [{"type": "text", "text": content}]
            text = text_of([part for part in parts if part.get("type") == "text"])
            if kind == "assistant" and text:
                yield Turn("agent", uuid, line, at, text)
            elif (text := typed_text(text)) and not self.is_subagent:
                if not text.startswith("Implement the following plan"):
                    yield Turn("person", uuid, line, at, text)
            for part in parts if commands else ():
                if part.get("type") == "tool_use":
                    arguments = mapping(part.get("input"))
                    command = arguments.get("command", "")
                    key = part["id"]
                    calls[key] = Turn(
                        "call", key, line, at, "", part["name"], arguments, command, key
                    )
                    yield calls[key]
                elif call := calls.pop(part.get("tool_use_id"), None):
                    text = text_of(part.get("content"))
                    stated = re.match(r"Exit code (\d+)", text)
                    failed = bool(part.get("is_error")) and not text.startswith("The user doesn")
                    status = 0 if call.command and not part.get("is_error") else None
                    yield call._replace(
                        kind="result",
                        id=f"{call.id}:result",
                        line=line,
                        at=at,
                        text=text,
                        failed=failed,
                        status=int(stated[1]) if stated and failed else status,
                    )


def read_transcript(path: Path, warn: Warn) -> Transcript:
    for _, record in records(path, lambda _: None):
        if record.get("type") in ("user", "assistant") and "message" in record:
            conversation = record.get("sessionId") or path.stem
            is_subagent = bool(record.get("isSidechain"))
            return Transcript(
                path, "claude-code", conversation, record.get("cwd", ""), is_subagent, warn
            )
    raise HalflifeError("unknown_format", f"{path} is no transcript of a known harness.")
