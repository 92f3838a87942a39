"""`recall --read`: the talk of one conversation, straight from its transcript."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from memory.conversations.exchanges import exchanges_of, safe_text
from memory.conversations.sources import transcripts
from memory.errors import HalflifeError
from memory.harnesses.transcripts import Transcript
from memory.language.restating import words
from memory.language.sentences import excerpt
from memory.search.hits import excerpt_of
from memory.search.search import MAX_QUERY_CHARACTERS
from memory.support.text import one_line, plural, printable, well_formed
from memory.tokens import Budget, estimate_tokens
from memory.workspace import Workspace

HEADING = "From past conversations. This is what was said, not a rule, and it may be outdated."
_FRAME_TOKENS = 100
"""For the heading and the last line."""
_LABEL_TOKENS = 10
"""For a turn's speaker, and the mark of a gap before it."""


@dataclass(frozen=True)
class Turn:
    """What the `person` or the `agent` said, with credentials masked. `number` counts from 1."""

    number: int
    role: str
    text: str
    at: str
    line: int


@dataclass(frozen=True)
class RecalledTalk:
    """The turns of a conversation that fit a budget, in order."""

    conversation: str
    turns: tuple[Turn, ...]
    left_out: int
    """How many turns did not fit."""
    whole_tokens: int
    """The budget that all of it takes."""
    is_whole: bool

    def describe(self, budget_option: str = "--budget ") -> str:
        """The talk as text. A turn's later lines are indented, so that none passes for a turn."""
        day = next((turn.at[:10] for turn in self.turns if turn.at), "undated")
        lines = [HEADING, f"{day}  {self.conversation}"]
        previous = 0
        for turn in self.turns:
            if skipped := turn.number - previous - 1:
                lines.append(f"[… {plural(skipped, 'turn')}]")
            lines.append("\n  ".join(filter(None, f"{turn.role}: {turn.text}".splitlines())))
            previous = turn.number
        if skipped := len(self.turns) + self.left_out - previous:
            lines.append(f"[… {plural(skipped, 'turn')}]")
        if not self.is_whole:
            lines.append(
                f"What is marked did not fit ({plural(self.left_out, 'turn')} left out). A query "
                f"picks the part to show, and `{budget_option}{self.whole_tokens}` shows all."
            )
        return "\n".join(lines)


def recall_read(
    workspace: Workspace, conversation: str, query: str, budget: int, sources: Sequence[str]
) -> RecalledTalk:
    if budget < 1:
        raise HalflifeError("usage", "`budget` must be 1 or more.")
    files = _transcripts_of(workspace, conversation.strip(), sources)
    # A conversation may go on in a second file, which repeats some of the first.
    said = {
        turn.id: turn for file in files for each in exchanges_of(file) for turn in each.turns
    }.values()
    turns = [
        Turn(number, turn.kind, printable(safe_text(turn)), turn.at, turn.line)
        for number, turn in enumerate(said, 1)
    ]
    if not turns:
        workspace.warn("No person said anything in that conversation.")
    whole_tokens = _FRAME_TOKENS + sum(map(_size, turns))
    chosen = turns
    if whole_tokens > budget:
        query = well_formed(query[:MAX_QUERY_CHARACTERS])
        best = _best_match(turns, query)
        if query.strip() and not best:
            workspace.warn("No word of the query is in that conversation.")
        chosen = _fit(turns, best, query, budget - _FRAME_TOKENS)
    name = printable(files[0].conversation)
    left_out = len(turns) - len(chosen)
    return RecalledTalk(name, tuple(chosen), left_out, whole_tokens, chosen == turns)


def _transcripts_of(workspace: Workspace, start: str, sources: Sequence[str]) -> list[Transcript]:
    """The files of the one conversation whose id is `start`, or begins with it."""
    found = [
        one
        for one in transcripts(workspace, sources)
        if start and one.conversation.startswith(start) and not one.is_subagent
    ]
    found = [one for one in found if one.conversation == start] or found
    ids = sorted({one.conversation for one in found})
    if not ids:
        message = f"There is no conversation `{one_line(start, 80)}`. `recall` shows each hit's id."
        raise HalflifeError("not_found", message)
    if len(ids) > 1:
        message = f"`{start}` begins {len(ids)} conversations' ids, such as {ids[0]} and {ids[1]}."
        raise HalflifeError("ambiguous", f"{message} Give more of it.")
    return found


def _size(turn: Turn) -> int:
    return _LABEL_TOKENS + estimate_tokens(turn.text.replace("\n", "\n  "))


def _best_match(turns: list[Turn], query: str) -> Turn | None:
    """The latest turn with the most of the query's rarer words. A long turn counts for less."""
    wanted = words(query)
    held = {turn: wanted & words(turn.text) for turn in turns} if wanted else {}
    uses = Counter(word for found in held.values() for word in found)

    def score(turn: Turn) -> tuple[float, int]:
        rarity = sum(math.log(1 + len(turns) / uses[word]) for word in held[turn])
        return rarity / math.log(100 + len(turn.text)), turn.number

    return max((turn for turn, found in held.items() if found), key=score, default=None)


def _fit(turns: list[Turn], best: Turn | None, query: str, tokens: int) -> list[Turn]:
    """The turns around `best`, or else the person's first and from the end.

    The agent's last turn before the person speaks tells more than its remarks during the work.
    """
    prompts_so_far = list(accumulate(turn.role == "person" for turn in turns))

    def rank(turn: Turn) -> tuple[bool, float, int]:
        is_agents = turn.role == "agent"
        is_remark = is_agents and turn.number < len(turns) and turns[turn.number].role == "agent"
        if not best:
            return is_remark, is_agents, -turn.number
        away = abs(prompts_so_far[turn.number - 1] - prompts_so_far[best.number - 1])
        return is_remark, away * (3 if is_agents else 1) + is_agents, abs(turn.number - best.number)

    ranked = sorted(turns, key=lambda turn: (turn is not best, rank(turn)))
    if ranked and _size(first := ranked[0]) > tokens:
        _, match = excerpt_of(first.text, 0, len(first.text), dict.fromkeys(words(query), 1.0), [])
        ranked[0] = replace(first, text=excerpt(first.text, tokens // 2, match))
    budget = Budget(tokens - sum(map(_size, ranked[:1])))
    main = [turn for turn in ranked[1:] if not rank(turn)[0]]
    chosen = budget.fit(main, _size, fill_gaps=True)
    if len(chosen) == len(main):
        chosen += budget.fit(ranked[1 + len(main) :], _size)
    return sorted([*ranked[:1], *chosen], key=lambda turn: turn.number)
