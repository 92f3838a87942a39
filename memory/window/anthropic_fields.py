"""The two fields that `Window` adds to the top level of an Anthropic request."""

from memory.harnesses.api_shapes import cache_marks
from memory.support.json_records import Json

_MAX_CACHE_MARKS = 4
"""Anthropic accepts at most this many `cache_control` marks in a request."""


def add_cache_mark(request: Json) -> None:
    """Have the end of the history cached, for as long as the request's last mark asks.

    The API refuses another time on the same block, and a longer one after a shorter.
    """
    marks = list(cache_marks(request))
    if len(marks) >= _MAX_CACHE_MARKS:
        return
    mark = {"type": "ephemeral"}
    if marks and all(earlier.get("ttl") == "1h" for earlier in marks):
        mark["ttl"] = "1h"
    request.setdefault("cache_control", mark)


def keep_container(request: Json, container_id: str) -> None:
    """Go on in the container of the last reply, where code may be waiting for a tool's result."""
    if not container_id:
        return
    if isinstance(request.get("container"), dict):
        request["container"]["id"] = container_id
    else:
        request["container"] = container_id
