"""Reading much and returning one page: the passages that bear on a question, word for word."""

import itertools
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from memory.decoding import decode
from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.language import chunks
from memory.language.budget import Budget
from memory.search.loose_texts import fused_scores, keyword_scores
from memory.text import one_line, plural
from memory.tokens import estimate_tokens
from memory.walk import LINK, is_generated, walk
from memory.window.digesting.repeats import Piece, without_repeats
from memory.window.limits import PAGE_TOKENS
from memory.window.nearby_store import Model, loaded_model

MAX_BYTES = 128 * 2**20
MAX_FILES = 20_000
MIN_BUDGET = 100

_PASSAGE_TOKENS = 128
_BLOCK_CHARACTERS = 4000
_BLOCKS_KEPT = 200
_PASSAGES_KEPT = 192
"""Keywords choose the blocks to cut into passages, and then the passages for the model."""


@dataclass(frozen=True)
class Passage:
    path: str
    line: int
    text: str
    score: float


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class Digest:
    """`text` is the page. `skipped` names each file that is not on it, with the reason."""

    text: str
    tokens: int
    passages: tuple[Passage, ...]
    match: str
    files: int
    lines: int
    skipped: tuple[Skipped, ...]


def digest(
    question: str,
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    budget: int = PAGE_TOKENS,
    model: Model = "auto",
) -> Digest:
    """One page, of at most `budget` tokens, from files and folders. `-` is standard input."""
    if not question.strip() or budget < MIN_BUDGET:
        raise HalflifeError("usage", f"Give a question, and a budget of {MIN_BUDGET} or more.")
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    skipped: list[Skipped] = []
    texts = dict(_texts(_files([os.fspath(it) for it in named], skipped), skipped))
    lines = {path: text.count("\n") + (not text.endswith("\n")) for path, text in texts.items()}
    stretches, repeats = without_repeats(question, texts)
    blocks = [block for it in stretches for block in _blocks(it)]
    total = len(blocks)
    if sum(len(it.text) for it in blocks) > _BLOCKS_KEPT * _BLOCK_CHARACTERS:
        blocks = [piece for piece, _ in _narrowed(question, blocks, _BLOCKS_KEPT)]
    size = min(_PASSAGE_TOKENS, budget // 4)
    pieces = [piece for block in blocks for piece in _passages(block, size)]
    candidates = _narrowed(question, pieces, _PASSAGES_KEPT)
    ranked, match = _ranked(
        question, candidates, loaded_model(model) if candidates else None, repeats
    )
    narrowed = len(blocks) < total or len(candidates) < len(pieces)

    def account(shown: list[Passage]) -> str:
        return _account(shown, len(ranked), lines, repeats.total(), skipped, match, narrowed)

    # The account is at its longest when it has to say that every passage was left out.
    room = Budget(budget - estimate_tokens(account([])))
    shown = room.fit(ranked, lambda passage: estimate_tokens(_quoted(passage)), fill_gaps=True)
    text = "".join(map(_quoted, shown)) + account(shown)
    relevant = {passage.path for passage in ranked}
    for path in lines.keys() - {it.path for it in shown}:
        skipped.append(Skipped(path, "over the budget" if path in relevant else "less relevant"))
    skipped.sort(key=lambda it: it.path)
    counts = len(lines), sum(lines.values())
    return Digest(text, estimate_tokens(text), tuple(shown), match, *counts, tuple(skipped))


def _quoted(passage: Passage) -> str:
    return f"{passage.path}:{passage.line}\n{passage.text}\n\n"


def _files(paths: Iterable[str], skipped: list[Skipped]) -> list[str]:
    """Every file to read, with the limits checked before any of them is opened."""
    found: dict[str, str] = {}
    size = 0
    for path in paths:
        for file in _walked(path, skipped) if os.path.isdir(path) else [path]:
            if found.setdefault(os.path.realpath(file), file) is file and file != "-":
                size += os.stat(file).st_size
            if size > MAX_BYTES or len(found) > MAX_FILES:
                raise _too_large()
    return list(found.values())


def _walked(folder: str, skipped: list[Skipped]) -> Iterator[str]:
    for path, reason in walk(Path(folder), _hidden_or_generated):
        if reason:
            skipped.append(Skipped(str(path), "not a plain file" if reason == LINK else reason))
        else:
            yield str(path)


def _hidden_or_generated(path: Path) -> str | None:
    """Hidden files often hold secrets, so they are read only if they are named."""
    return "hidden or generated" if path.name.startswith(".") or is_generated(path) else None


def _texts(files: list[str], skipped: list[Skipped]) -> Iterator[tuple[str, str]]:
    room = MAX_BYTES
    for file in files:
        try:
            with nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as source:
                data = source.read(4096)
                if "\0" in decode(data) or data.startswith(b"%PDF"):
                    skipped.append(Skipped(file, "binary"))
                    continue
                data += source.read(room + 1)
        except OSError as error:
            skipped.append(Skipped(file, error.strerror or "unreadable"))
            continue
        if (room := room - len(data)) < 0:
            raise _too_large()
        if data.strip():
            yield file, decode(data)
        else:
            skipped.append(Skipped(file, "empty"))


def _too_large() -> HalflifeError:
    most = f"{MAX_BYTES // 2**20} MiB or {MAX_FILES:,} files"
    return HalflifeError("too_large", f"A digest reads at most {most}. Name fewer or cut them.")


def _blocks(stretch: Piece) -> Iterator[Piece]:
    start, (path, line, text) = 0, stretch
    while start < len(text):
        end = start + _BLOCK_CHARACTERS
        if end < len(text):
            half = start + _BLOCK_CHARACTERS // 2
            cuts = (text.rfind(mark, half, end) + 1 for mark in ("\n\n", "\n", " "))
            end = next(filter(None, cuts), end)
        yield Piece(path, line, text[start:end])
        start, line = end, line + text.count("\n", start, end)


def _passages(block: Piece, size: int) -> Iterator[Piece]:
    for chunk in chunks.split(block.text, size):
        line = block.line + block.text.count("\n", 0, chunk.start)
        yield Piece(block.path, line, block.text[chunk.start : chunk.end].rstrip())


def _narrowed(question: str, pieces: list[Piece], most: int) -> list[tuple[Piece, float]]:
    """The best by keywords; spare places go to every file in turn."""
    scores = keyword_scores(question, (piece.text for piece in pieces))
    unmatched: dict[str, list[int]] = defaultdict(list)
    for at, piece in enumerate(pieces):
        if at not in scores:
            unmatched[piece.path].append(at)
    rounds = itertools.zip_longest(*unmatched.values())
    order = sorted(scores, key=lambda at: -scores[at])
    order += [at for one_each in rounds for at in one_each if at is not None]
    return [(pieces[at], scores.get(at, 0.0)) for at in order[:most]]


def _ranked(
    question: str,
    candidates: list[tuple[Piece, float]],
    model: Embedder | None,
    repeats: Counter[str],
) -> tuple[list[Passage], str]:
    """The passages that come near the best one, and whether that one is a strong match.

    What is left of a thinned log counts however it scores: a rare line seldom echoes the question.
    """
    scores = [score for _, score in candidates]
    if model is None:
        floor, strong = max(scores, default=0.0) / 3, any(scores)
    else:
        vectors = model.embed([piece.text for piece, _ in candidates])
        scores, marks = fused_scores(model, question, vectors, scores), model.calibration
        floor = max(scores) - (marks.strong - marks.unrelated) * 2 / 3
        strong = max(scores) >= marks.strong
    pairs = sorted(zip(candidates, scores, strict=True), key=lambda pair: -pair[1])
    distinct: dict[str, Passage] = {}
    for (piece, _), score in pairs:
        if score > floor or repeats[piece.path]:
            distinct.setdefault(piece.text, Passage(*piece, round(score, 4)))
    return list(distinct.values()), "strong" if strong else "weak"


def _account(
    shown: list[Passage],
    relevant: int,
    lines: dict[str, int],
    repeats: int,
    skipped: list[Skipped],
    match: str,
    narrowed: bool,
) -> str:
    """The page's last line: what was read, and what is not on the page."""
    told = f"Read {plural(sum(lines.values()), 'line')} in {plural(len(lines), 'file')}"
    told += ", narrowed by keywords." if narrowed else "."
    told += " Nothing matches well." * (match == "weak")
    left = []
    if others := len(lines) - len({it.path for it in shown}):
        left.append(plural(others, "other file"))
    if repeats:
        left.append(plural(repeats, "routine line"))
    if relevant > len(shown):
        left.append(f"{plural(relevant - len(shown), 'passage')} over the budget")
    reasons = defaultdict(list)
    for it in skipped:
        reasons[it.reason].append(one_line(os.path.basename(it.path), 30))
    for reason, names in reasons.items():
        more = f" and {len(names) - 1:,} more" * (len(names) > 1)
        left.append(f"{names[0]}{more} ({reason})")
    return told + f" Skipped: {'; '.join(left)}." * bool(left)
