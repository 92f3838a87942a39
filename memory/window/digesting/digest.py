"""Reading much and returning one page: the passages that bear on a question, word for word."""

import itertools
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.language import chunks
from memory.search.loose_texts import fused_scores, keyword_scores
from memory.support.files import Paths, as_paths
from memory.support.text import decode, one_line, plural
from memory.support.walk import LINK, is_generated, walk
from memory.tokens import Budget, estimate_tokens
from memory.window.digesting.repeats import Piece, without_repeats
from memory.window.limits import PAGE_TOKENS
from memory.window.nearby_store import Model, loaded_model

MAX_BYTES = 128 * 2**20
MAX_FILES = 20_000
MIN_BUDGET = 100

_PASSAGE_TOKENS = 128
_BLOCK_CHARACTERS = 4000
# Keyword scores first choose the blocks to cut into passages, and then the passages to embed.
_MAX_BLOCKS = 200
_MAX_PASSAGES = 192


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
    paths: Paths,
    *,
    budget: int = PAGE_TOKENS,
    model: Model = "auto",
) -> Digest:
    """One page, of at most `budget` tokens, from files and folders. `-` is standard input."""
    if not question.strip() or budget < MIN_BUDGET:
        raise HalflifeError("usage", f"Give a question, and a budget of {MIN_BUDGET} or more.")
    skipped: list[Skipped] = []
    files = _list_files(as_paths(paths), skipped)
    texts = dict(_read_texts(files, skipped))
    line_counts = {path: _line_count(text) for path, text in texts.items()}
    pieces, repeats = without_repeats(question, texts)
    candidates, narrowed = _candidates(question, pieces, min(_PASSAGE_TOKENS, budget // 4))
    embedder = loaded_model(model) if candidates else None
    ranked, match = _ranked(question, candidates, embedder, repeats)

    def footer(shown: list[Passage]) -> str:
        return _footer(shown, len(ranked), line_counts, repeats.total(), skipped, match, narrowed)

    # The footer is at its longest when it has to say that every passage was left out.
    room = Budget(budget - estimate_tokens(footer([])))
    shown = room.fit(ranked, lambda passage: estimate_tokens(_quoted(passage)), fill_gaps=True)
    page = "".join(map(_quoted, shown)) + footer(shown)
    relevant = {passage.path for passage in ranked}
    for path in line_counts.keys() - {passage.path for passage in shown}:
        skipped.append(Skipped(path, "over the budget" if path in relevant else "less relevant"))
    skipped.sort(key=lambda file: file.path)
    return Digest(
        text=page,
        tokens=estimate_tokens(page),
        passages=tuple(shown),
        match=match,
        files=len(line_counts),
        lines=sum(line_counts.values()),
        skipped=tuple(skipped),
    )


def _line_count(text: str) -> int:
    newlines = text.count("\n")
    return newlines if text.endswith("\n") else newlines + 1


def _quoted(passage: Passage) -> str:
    return f"{passage.path}:{passage.line}\n{passage.text}\n\n"


def _list_files(paths: Iterable[str], skipped: list[Skipped]) -> list[str]:
    """Every file to read, with the limits checked before any of them is opened."""
    by_real_path: dict[str, str] = {}
    size = 0
    for path in paths:
        files = _files_under(path, skipped) if os.path.isdir(path) else [path]
        for file in files:
            real_path = os.path.realpath(file)
            if real_path in by_real_path:
                continue
            by_real_path[real_path] = file
            if file != "-":
                size += os.stat(file).st_size
            if size > MAX_BYTES or len(by_real_path) > MAX_FILES:
                raise _too_large()
    return list(by_real_path.values())


def _files_under(folder: str, skipped: list[Skipped]) -> Iterator[str]:
    for path, reason in walk(Path(folder), _hidden_or_generated):
        if reason:
            skipped.append(Skipped(str(path), "not a plain file" if reason == LINK else reason))
        else:
            yield str(path)


def _hidden_or_generated(path: Path) -> str | None:
    """The reason to skip a path in a folder, or None to read it.

    Hidden files often hold secrets, so they are read only if they are named.
    """
    return "hidden or generated" if path.name.startswith(".") or is_generated(path) else None


def _read_texts(files: list[str], skipped: list[Skipped]) -> Iterator[tuple[str, str]]:
    """Yield each file with its text. Binary, empty and unreadable files go to `skipped`."""
    bytes_left = MAX_BYTES
    for file in files:
        try:
            with nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as source:
                data = source.read(4096)
                if "\0" in decode(data) or data.startswith(b"%PDF"):
                    skipped.append(Skipped(file, "binary"))
                    continue
                data += source.read(bytes_left + 1)
        except OSError as error:
            skipped.append(Skipped(file, error.strerror or "unreadable"))
            continue
        bytes_left -= len(data)
        if bytes_left < 0:
            raise _too_large()
        if data.strip():
            yield file, decode(data)
        else:
            skipped.append(Skipped(file, "empty"))


def _too_large() -> HalflifeError:
    limit = f"{MAX_BYTES // 2**20} MiB or {MAX_FILES:,} files"
    return HalflifeError("too_large", f"A digest reads at most {limit}. Name fewer or cut them.")


def _candidates(
    question: str, pieces: list[Piece], passage_tokens: int
) -> tuple[list[tuple[Piece, float]], bool]:
    """Return the passages to rank with their keyword scores, and whether any were left out."""
    all_blocks = [block for piece in pieces for block in _blocks(piece)]
    blocks = all_blocks
    if sum(len(block.text) for block in all_blocks) > _MAX_BLOCKS * _BLOCK_CHARACTERS:
        blocks = [block for block, _ in _best_by_keywords(question, all_blocks, _MAX_BLOCKS)]
    passages = [passage for block in blocks for passage in _passages(block, passage_tokens)]
    candidates = _best_by_keywords(question, passages, _MAX_PASSAGES)
    narrowed = len(blocks) < len(all_blocks) or len(candidates) < len(passages)
    return candidates, narrowed


def _blocks(piece: Piece) -> Iterator[Piece]:
    path, line, text = piece
    start = 0
    while start < len(text):
        end = _block_end(text, start)
        yield Piece(path, line, text[start:end])
        line += text.count("\n", start, end)
        start = end


def _block_end(text: str, start: int) -> int:
    """Where the block from `start` ends: at a paragraph, line or word break in its second half."""
    end = start + _BLOCK_CHARACTERS
    if end < len(text):
        middle = start + _BLOCK_CHARACTERS // 2
        for separator in ("\n\n", "\n", " "):
            position = text.rfind(separator, middle, end)
            if position >= 0:
                return position + 1
    return end


def _passages(block: Piece, max_tokens: int) -> Iterator[Piece]:
    for chunk in chunks.split(block.text, max_tokens):
        line = block.line + block.text.count("\n", 0, chunk.start)
        yield Piece(block.path, line, block.text[chunk.start : chunk.end].rstrip())


def _best_by_keywords(question: str, pieces: list[Piece], limit: int) -> list[tuple[Piece, float]]:
    """The `limit` pieces with the best keyword scores, each with its score.

    If too few match, the spare places are filled with one piece from each file in turn.
    """
    scores = keyword_scores(question, (piece.text for piece in pieces))
    unmatched: dict[str, list[int]] = defaultdict(list)
    for index, piece in enumerate(pieces):
        if index not in scores:
            unmatched[piece.path].append(index)
    order = sorted(scores, key=lambda index: -scores[index])
    for one_per_file in itertools.zip_longest(*unmatched.values()):
        order += [index for index in one_per_file if index is not None]
    return [(pieces[index], scores.get(index, 0.0)) for index in order[:limit]]


def _ranked(
    question: str,
    candidates: list[tuple[Piece, float]],
    model: Embedder | None,
    repeats: Counter[str],
) -> tuple[list[Passage], str]:
    """The passages that score close to the best one, and whether that is "strong" or "weak".

    What is left of a thinned log is kept whatever its score, because a rare line seldom uses the
    words of the question.
    """
    scores = [score for _, score in candidates]
    if model is None:
        floor = max(scores, default=0.0) / 3
        is_strong = any(scores)
    else:
        vectors = model.embed([piece.text for piece, _ in candidates])
        scores = fused_scores(model, question, vectors, scores)
        calibration = model.calibration
        floor = max(scores) - (calibration.strong - calibration.unrelated) * 2 / 3
        is_strong = max(scores) >= calibration.strong
    distinct: dict[str, Passage] = {}
    for index in sorted(range(len(scores)), key=lambda index: -scores[index]):
        piece, _ = candidates[index]
        if scores[index] > floor or repeats[piece.path]:
            distinct.setdefault(piece.text, Passage(*piece, round(scores[index], 4)))
    return list(distinct.values()), "strong" if is_strong else "weak"


def _footer(
    shown: list[Passage],
    relevant_count: int,
    line_counts: dict[str, int],
    routine_lines: int,
    skipped: list[Skipped],
    match: str,
    narrowed: bool,
) -> str:
    """The page's last line: what was read, and what is not on the page."""
    footer = f"Read {plural(sum(line_counts.values()), 'line')} "
    footer += f"in {plural(len(line_counts), 'file')}"
    if narrowed:
        footer += ", narrowed by keywords"
    footer += "."
    if match == "weak":
        footer += " Nothing matches well."
    left_out = []
    if other_files := len(line_counts) - len({passage.path for passage in shown}):
        left_out.append(plural(other_files, "other file"))
    if routine_lines:
        left_out.append(plural(routine_lines, "routine line"))
    if relevant_count > len(shown):
        left_out.append(f"{plural(relevant_count - len(shown), 'passage')} over the budget")
    names_by_reason = defaultdict(list)
    for file in skipped:
        names_by_reason[file.reason].append(one_line(os.path.basename(file.path), 30))
    for reason, names in names_by_reason.items():
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        left_out.append(f"{names[0]}{more} ({reason})")
    if left_out:
        footer += f" Skipped: {'; '.join(left_out)}."
    return footer
