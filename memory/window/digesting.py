"""The digest: one page of the passages that bear on a question, from many files or a log."""

import itertools
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.language import chunks
from memory.search.fusion import fused_scores, keyword_scores
from memory.support.files import Paths, as_paths
from memory.support.text import decode, first_few, one_line, plural
from memory.support.walk import LINK, is_generated, walk
from memory.tokens import Budget, estimate_tokens
from memory.window.nearby_store import Model, loaded_model

MAX_BYTES = 128 * 2**20
MAX_FILES = 20_000
MIN_BUDGET = 100
PAGE_TOKENS = 800

_PASSAGE_TOKENS = 128
_BLOCK_CHARACTERS = 4000
# Keyword scores first choose the blocks to cut into passages, and then the passages to embed.
_MAX_BLOCKS = 200
_MAX_PASSAGES = 192

_MAX_UNTHINNED_CHARACTERS = 50_000
"""Input up to this size is left whole, because the model can read all of it."""
_MAX_REPEATS = 20
"""A pattern with more lines than this is routine. Only its first and last lines are kept."""
_NUMBER_OR_ID = re.compile(r"\b(?:[^\W\d]*+\d\w*+|[a-f]{4,}+\b)")
"""Matches a word with a digit, or four or more of a to f, as part of a hexadecimal id can be."""


@dataclass(frozen=True)
class Passage:
    """Adjacent lines of a file, from `line` on."""

    path: str
    line: int
    text: str
    score: float = 0.0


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
    question: str, paths: Paths, *, budget: int = PAGE_TOKENS, model: Model = "auto"
) -> Digest:
    """One page, of at most `budget` tokens, from files and folders. `-` is standard input."""
    if not question.strip() or budget < MIN_BUDGET:
        raise HalflifeError("usage", f"Give a question, and a budget of {MIN_BUDGET} or more.")
    skipped: list[Skipped] = []
    files = _list_files(as_paths(paths), skipped)
    texts = dict(_read_texts(files, skipped))
    parts, repeats = _without_repeats(question, texts)
    candidates, narrowed = _candidates(question, parts, min(_PASSAGE_TOKENS, budget // 4))
    embedder = loaded_model(model) if candidates else None
    ranked, match = _ranked(question, candidates, embedder, repeats)

    line_count = sum(text.removesuffix("\n").count("\n") + 1 for text in texts.values())
    summary = f"Read {plural(line_count, 'line')} in {plural(len(texts), 'file')}"
    summary += ", narrowed by keywords." if narrowed else "."
    if match == "weak":
        summary += " Nothing matches well."

    def footer(shown: list[Passage]) -> str:
        """The page's last line: what was read, and what is not on the page."""
        left_out = []
        if other_files := len(texts) - len({passage.path for passage in shown}):
            left_out.append(plural(other_files, "other file"))
        if repeats.total():
            left_out.append(plural(repeats.total(), "routine line"))
        if len(ranked) > len(shown):
            left_out.append(f"{plural(len(ranked) - len(shown), 'passage')} over the budget")
        names_by_reason = defaultdict(list)
        for file in skipped:
            names_by_reason[file.reason].append(one_line(os.path.basename(file.path), 30))
        left_out += [f"{first_few(names, 1)} ({why})" for why, names in names_by_reason.items()]
        return f"{summary} Skipped: {'; '.join(left_out)}." if left_out else summary

    # The footer is at its longest when it has to say that every passage was left out.
    room = Budget(budget - estimate_tokens(footer([])))
    shown = room.fit(ranked, lambda passage: estimate_tokens(_quoted(passage)), fill_gaps=True)
    page = "".join(map(_quoted, shown)) + footer(shown)
    relevant = {passage.path for passage in ranked}
    for path in texts.keys() - {passage.path for passage in shown}:
        skipped.append(Skipped(path, "over the budget" if path in relevant else "less relevant"))
    skipped.sort(key=lambda file: file.path)
    return Digest(
        text=page,
        tokens=estimate_tokens(page),
        passages=tuple(shown),
        match=match,
        files=len(texts),
        lines=line_count,
        skipped=tuple(skipped),
    )


def _quoted(passage: Passage) -> str:
    return f"{passage.path}:{passage.line}\n{passage.text}\n\n"


def _list_files(paths: Iterable[str], skipped: list[Skipped]) -> list[str]:
    """Every file to read, with the limits checked before any of them is opened."""
    by_real_path: dict[str, str] = {}
    size = 0

    def skip(path: Path) -> str | None:
        # Hidden files often hold secrets, so they are read only if they are named.
        return "hidden or generated" if path.name.startswith(".") or is_generated(path) else None

    for path in paths:
        for found, reason in walk(Path(path), skip) if os.path.isdir(path) else [(path, None)]:
            file = str(found)
            if reason:
                skipped.append(Skipped(file, "not a plain file" if reason == LINK else reason))
            elif (real_path := os.path.realpath(file)) not in by_real_path:
                by_real_path[real_path] = file
                size += 0 if file == "-" else os.stat(file).st_size
                if size > MAX_BYTES or len(by_real_path) > MAX_FILES:
                    raise _too_large()
    return list(by_real_path.values())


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


def _candidates(question: str, parts: list[Passage], max_tokens: int) -> tuple[list[Passage], bool]:
    """Return the passages to rank with their keyword scores, and whether any were left out."""
    blocks = all_blocks = [block for part in parts for block in _blocks(part)]
    if sum(len(block.text) for block in all_blocks) > _MAX_BLOCKS * _BLOCK_CHARACTERS:
        blocks = _best_by_keywords(question, all_blocks, _MAX_BLOCKS)
    passages = []
    for block in blocks:
        for chunk in chunks.split(block.text, max_tokens):
            line = block.line + block.text.count("\n", 0, chunk.start)
            passages.append(Passage(block.path, line, block.text[chunk.start : chunk.end].rstrip()))
    candidates = _best_by_keywords(question, passages, _MAX_PASSAGES)
    narrowed = len(blocks) < len(all_blocks) or len(candidates) < len(passages)
    return candidates, narrowed


def _blocks(part: Passage) -> Iterator[Passage]:
    """Cut a text into blocks. Each ends at a paragraph, line or word break in its second half."""
    line, text = part.line, part.text
    start = 0
    while start < len(text):
        middle, end = start + _BLOCK_CHARACTERS // 2, start + _BLOCK_CHARACTERS
        if end < len(text):
            breaks = (text.rfind(separator, middle, end) for separator in ("\n\n", "\n", " "))
            end = next((position + 1 for position in breaks if position >= 0), end)
        yield Passage(part.path, line, text[start:end])
        line += text.count("\n", start, end)
        start = end


def _best_by_keywords(question: str, passages: list[Passage], limit: int) -> list[Passage]:
    """The `limit` passages with the best keyword scores, each with its score.

    If too few match, the spare places are filled with one passage from each file in turn.
    """
    scores = keyword_scores(question, (passage.text for passage in passages))
    unmatched: dict[str, list[Passage]] = defaultdict(list)
    for index, passage in enumerate(passages):
        if index not in scores:
            unmatched[passage.path].append(passage)
    order = sorted(scores, key=lambda index: -scores[index])[:limit]
    best = [replace(passages[index], score=scores[index]) for index in order]
    for one_per_file in itertools.zip_longest(*unmatched.values()):
        best += filter(None, one_per_file)
    return best[:limit]


def _ranked(
    question: str, candidates: list[Passage], model: Embedder | None, repeats: Counter[str]
) -> tuple[list[Passage], str]:
    """The passages that score close to the best one, and whether that is "strong" or "weak".

    What is left of a thinned log is kept whatever its score, because a rare line seldom uses the
    words of the question.
    """
    scores = [passage.score for passage in candidates]
    if model is None:
        floor = max(scores, default=0.0) / 3
        is_strong = any(scores)
    else:
        vectors = model.embed([passage.text for passage in candidates])
        scores = fused_scores(model, question, vectors, scores)
        calibration = model.calibration
        floor = max(scores) - (calibration.strong - calibration.unrelated) * 2 / 3
        is_strong = max(scores) >= calibration.strong
    distinct: dict[str, Passage] = {}
    for score, passage in sorted(zip(scores, candidates, strict=True), key=lambda pair: -pair[0]):
        if score > floor or repeats[passage.path]:
            distinct.setdefault(passage.text, replace(passage, score=round(score, 4)))
    return list(distinct.values()), "strong" if is_strong else "weak"


def _without_repeats(question: str, texts: dict[str, str]) -> tuple[list[Passage], Counter[str]]:
    """Return what is left of the files without their routine lines, and how many each one lost.

    Most lines of a log repeat a few patterns, and the rare ones are what matters.
    A line with a number or id from the question has a pattern of its own. A file that is not
    mostly routine, such as code, stays whole.
    """
    if sum(map(len, texts.values())) <= _MAX_UNTHINNED_CHARACTERS:
        return [Passage(path, 1, text) for path, text in texts.items()], Counter()
    question_ids = _question_ids(question, texts.values())
    patterns = {path: _line_patterns(text.lower(), question_ids) for path, text in texts.items()}
    total = Counter(itertools.chain.from_iterable(patterns.values()))
    routine = {
        pattern for pattern, times in total.items() if times > _MAX_REPEATS and pattern is not None
    }
    seen: Counter[int | None] = Counter()
    parts: list[Passage] = []
    dropped: Counter[str] = Counter()
    for path, text in texts.items():
        non_blank = [pattern for pattern in patterns[path] if pattern is not None]
        is_log = 2 * sum(pattern in routine for pattern in non_blank) > len(non_blank)
        lines = text.split("\n")
        start = 0  # Where the present run of kept lines began.
        for number, pattern in enumerate(patterns[path]):
            seen[pattern] += 1
            if is_log and pattern in routine and 1 < seen[pattern] < total[pattern]:
                dropped[path] += 1
                if number > start:
                    parts.append(Passage(path, start + 1, "\n".join(lines[start:number])))
                start = number + 1
        parts.append(Passage(path, start + 1, "\n".join(lines[start:])))
    return [part for part in parts if part.text.strip()], dropped


def _question_ids(question: str, texts: Collection[str]) -> set[str]:
    """The question's numbers and ids, except those that most lines hold, such as the day's date."""
    ids = set(_NUMBER_OR_ID.findall(question.lower()))
    if not ids:
        return ids
    line_count = sum(text.count("\n") + 1 for text in texts)
    any_id = rf"\b(?:{'|'.join(ids)})\b"
    occurrences = Counter(match[0] for text in texts for match in re.finditer(any_id, text.lower()))
    return {word for word in ids if occurrences[word] <= line_count / 2}


def _line_patterns(text: str, question_ids: set[str]) -> list[int | None]:
    """Hash each line with its numbers and ids masked, except those in the question.

    A blank line gives None.
    """

    def mask(match: re.Match[str]) -> str:
        return match[0] if match[0] in question_ids else "#"

    masked = _NUMBER_OR_ID.sub(mask if question_ids else "#", text)  # A plain string is faster.
    return [hash(line) if line.strip() else None for line in masked.split("\n")]
