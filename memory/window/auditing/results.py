"""What an audit returns. None always means that the capture does not hold the figure."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

KINDS = (
    "fat_result",
    "tool_search",
    "dynamic_system",
    "tools_changed",
    "cache_miss",
    "goal_drift",
    "bulk_reading",
)
"""The kinds of finding, in the order to fix them: cheap fixes first, causes before symptoms."""
_ONLY_ON_THE_PAGE = ("turns", "history_parts")


@dataclass(frozen=True)
class Tokens:
    """The window at the end of the conversation."""

    system: int | None
    tools: int | None
    history: int | None
    largest_result: int | None
    since_goal: int | None


@dataclass(frozen=True)
class Usage:
    """Totals over all requests, and the size of the last one."""

    requests: int
    cache_read: int | None
    compactions: int
    sent: int
    last_request: int | None


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    place: str
    fix: str
    tokens_saved: int
    detail: str | None = None


@dataclass(frozen=True)
class Compaction:
    """A history that was replaced by a summary. `request` is the first request after that.

    `lost` holds the user's instructions that the summary lacks, or None if it cannot be read.
    """

    place: str
    request: int
    trigger: str | None
    before: int
    after: int
    lost: tuple[str, ...] | None


@dataclass(frozen=True)
class CacheMiss:
    """A request that missed the prompt cache.

    An `expected` miss comes from compaction, a rewind or expiry, and is not reported as a finding.
    `tokens` is what could have been read from the cache, and was not.
    """

    place: str
    request: int
    cause: str
    expected: bool
    differs_at: str | None
    tokens: int
    cost_multiple: float


@dataclass(frozen=True)
class Turn:
    """The make-up of one request. `other` is what was reported but is not in the capture."""

    system: int
    tools: int
    other: int
    history: int
    cache_read: int | None
    missed: bool
    compacted: bool

    @property
    def total(self) -> int:
        return self.system + self.tools + self.other + self.history


@dataclass(frozen=True)
class Audit:
    """`tokens` and `turns` describe the largest conversation; the rest covers all of them."""

    source: str
    format: str
    conversations: int
    tokens: Tokens
    usage: Usage
    estimated: tuple[str, ...]
    findings: tuple[Finding, ...]
    unchecked: tuple[str, ...]
    compactions: tuple[Compaction, ...]
    cache_misses: tuple[CacheMiss, ...]
    warnings: tuple[str, ...]
    turns: tuple[Turn, ...]
    vs: Audit | None = None
    history_parts: dict[str, int] = dataclasses.field(default_factory=dict, hash=False)
    """The last request's history as `results`, `calls` and `messages`, if that can be told."""

    def as_json(self) -> dict[str, object]:
        names = (field.name for field in dataclasses.fields(self))
        return {name: getattr(self, name) for name in names if name not in _ONLY_ON_THE_PAGE}
