"""Which records of a Codex rollout were rolled back, and which a fork took from its parent."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from memory.errors import HalflifeError
from memory.harnesses import prompts
from memory.harnesses.logs import Log, epoch_seconds
from memory.support.json_records import Json, count, mapping, sequence, string

_HEAD_LENGTH = 400
_MAX_COPYING_PAUSE_SECONDS = 1
_TIME_ORDERED_ID = r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}"
_ROLLOUT_NAME = r"rollout-.*-(?P<thread>[0-9a-f]{8}-[0-9a-f-]{27})(?:_[0-9a-f-]{36})?\.jsonl"
_TRAFFIC = (
    r'"payload": ?\{"type": ?"(?:\w+_call|\w+_output|reasoning|item_completed|token_count|\w+_end)"'
    r'|"type": ?"(?:world_state|token_usage_record)"'
)
QUESTION_TOOL = "request_user_input"


def skip_traffic(line: str) -> Json | None:
    """Pass over tool traffic, except for questions to the person and their answers."""
    head = line[:_HEAD_LENGTH]
    is_talk = QUESTION_TOOL in head or r"{\"answers\":" in head
    return {} if not is_talk and re.search(_TRAFFIC, head) else None


def unwrapped(record: Json) -> tuple[object, Json]:
    """A record's type and payload. The first versions logged bare items."""
    if "payload" in record or "type" not in record:
        return record.get("type"), mapping(record.get("payload"))
    return "response_item", record


def prompt_parts(message: Json) -> Iterator[tuple[str, bool]]:
    """Each text of a user's message, and whether it may be the user's. Newer versions say so."""
    content = message.get("content")
    parts = sequence(content) or [{"text": content}]
    metadata = mapping(message.get("internal_chat_message_metadata_passthrough"))
    kinds = [string(kind) for kind in sequence(metadata.get("content_item_kinds"))]
    if len(kinds) != len(parts):
        kinds = ["unknown"] * len(parts)
    for part, kind in zip(parts, kinds, strict=True):
        text = string(mapping(part).get("text"))
        is_picture_label = re.fullmatch(r"</?image\b[^<>]*>", text) is not None
        yield text, kind.startswith(("user.", "unknown")) and not is_picture_label


def rolled_back(log: Log, end_ordinal: int | None) -> list[range]:
    """The lines of the turns that were taken back, the last ones first."""
    turn_starts: list[int] = []
    ranges: list[range] = []
    for line, record in log.preview(skip_traffic):
        if is_past(record, end_ordinal):
            break
        kind, payload = unwrapped(record)
        if kind == "response_item" and payload.get("role") == "user" and _starts_turn(payload):
            turn_starts.append(line)
        elif payload.get("type") == "thread_rolled_back":
            turns = min(count(payload.get("num_turns")) or 0, len(turn_starts))
            if turns:
                ranges.append(range(turn_starts[-turns], line))
                del turn_starts[-turns:]
    return sorted(ranges, key=lambda lines: lines.start, reverse=True)


def _starts_turn(message: Json) -> bool:
    """Whether a message is a prompt. One that is only a picture has no text."""
    parts = prompt_parts(message)
    return any(is_users and (not text or prompts.typed_text(text)) for text, is_users in parts)


def is_past(record: Json, end_ordinal: int | None) -> bool:
    return end_ordinal is not None and (count(record.get("ordinal")) or 0) >= end_ordinal


def reverted_from(path: Path) -> int | None:
    """The ordinal from which a rollout was taken back.

    Newer versions leave the file as it is, and go on in another that has the same thread's id in
    its name. That one says how much of the history it builds on.
    """
    named = re.fullmatch(_ROLLOUT_NAME, path.name)
    if not named:
        return None
    ends = []
    for folder in _folders_around(path):
        with contextlib.suppress(OSError, HalflifeError):
            for name in _sequels(folder, folder.stat().st_mtime_ns).get(named["thread"], ()):
                if name > path.name:
                    _, first = next(Log(folder / name, lambda _: None).preview(), (0, {}))
                    base = mapping(mapping(first.get("payload")).get("history_base"))
                    if first:
                        ends.append(count(base.get("end_ordinal_exclusive")) or 0)
    return min(ends, default=None)


@functools.lru_cache(maxsize=2048)
def _sequels(folder: Path, changed: int) -> dict[str, list[str]]:
    """For each thread, the files in which it went on. A folder is listed again once `changed`."""
    sequels: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        if "_" in name and (named := re.fullmatch(_ROLLOUT_NAME, name)):
            sequels.setdefault(named["thread"], []).append(name)
    return sequels


def rollout_of(rollout_id: str, near: Path) -> Path | None:
    if not re.fullmatch(r"[\w-]{1,100}", rollout_id):
        return None
    for folder in _folders_around(near):
        for path in folder.glob(f"rollout-*{rollout_id}.jsonl"):
            return path
    return None


def _folders_around(path: Path) -> Iterator[Path]:
    """A rollout's own folder, and then the others in which the same Codex keeps some."""
    yield path.parent
    for folder in path.absolute().parents[:4]:
        if folder.name in ("sessions", "archived_sessions"):
            yield from folder.parent.glob("sessions/*/*/*")
            yield folder.parent / "archived_sessions"
            return


class CopiedStart:
    """Tells how far a fork repeats its parent's records, which it stamps with the present time."""

    def __init__(self, meta: Json, timestamp: object) -> None:
        self.goes_on = bool(meta.get("forked_from_id")) and not meta.get("history_base")
        self._fork_id = string(meta.get("id"))
        self._latest = epoch_seconds(timestamp)
        self._knows_turns = False

    def advance(self, payload: Json, timestamp: object) -> None:
        """Ids that sort by time tell whose a turn is. Without them, copying ends at a pause."""
        if not self.goes_on:
            return
        ids = (string(payload.get("turn_id")), self._fork_id)
        if all(re.fullmatch(_TIME_ORDERED_ID, one_id) for one_id in ids):
            self._knows_turns = True
            self.goes_on = ids[0] < ids[1]
        elif not self._knows_turns and self._latest and (now := epoch_seconds(timestamp)):
            self.goes_on = now - self._latest <= _MAX_COPYING_PAUSE_SECONDS
            self._latest = max(now, self._latest)
