"""How much a sentence reads as a lasting constraint or decision, and not as one-off steering.

Many constraints have no cue word. So where the default model is ready, a sentence's vector and its
common words count as well. `benchmarks/lasting.py` fits their weights to invented examples. The
weights are shipped because embedding the examples would take longer than a hook has.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from memory.conversations import cues

if TYPE_CHECKING:
    from memory.embedding import Embedder

WEIGHTS_FILE = Path(__file__).with_suffix(".json")

_CUE_WEIGHT = 0.5
_BAR_FOR_CUES = 0.28
_BAR_WITH_MODEL = -0.15
_PLAIN_CUES = 0.5
"""From this score by cues, which "never" alone reaches, the model cannot lower a sentence."""
_MAX_EMBEDDED = 320
_MAX_EMBEDDED_LENGTH = 400
_BATCH_SIZE = 8
_LOADING_SECONDS = 0.7
_EMBEDDING_SECONDS = 1.6


def margins(
    sentences: Mapping[str, float], load_model: Callable[[str], Embedder | None], deadline: float
) -> dict[str, float]:
    """By how much each sentence passes the bar. Below 0, it does not.

    `sentences` gives what the caller will take off each margin. Those likeliest to pass after that
    are embedded first, and those for which no time is left are judged by their cues alone.
    `load_model` gets the key of the model that the weights are for.
    """
    by_cues = {sentence: _CUE_WEIGHT * cues.strength(sentence) for sentence in sentences}
    result = {sentence: score - _BAR_FOR_CUES for sentence, score in by_cues.items()}
    if not sentences or time.monotonic() + _LOADING_SECONDS > deadline:
        return result
    weights = json.loads(WEIGHTS_FILE.read_text("utf-8"))
    embedder = load_model(weights["model"])
    if embedder is None:
        return result
    by_words = {
        sentence: score + sum(weights["words"].get(word, 0) for word in features(sentence))
        for sentence, score in by_cues.items()
    }
    likeliest = sorted(by_words, key=lambda sentence: sentences[sentence] - by_words[sentence])
    del likeliest[_MAX_EMBEDDED:]
    deadline = min(deadline, time.monotonic() + _EMBEDDING_SECONDS)
    for start in range(0, len(likeliest), _BATCH_SIZE):
        if time.monotonic() > deadline:
            break
        batch = likeliest[start : start + _BATCH_SIZE]
        vectors = embedder.embed([sentence[:_MAX_EMBEDDED_LENGTH] for sentence in batch])
        for sentence, meaning in zip(batch, (vectors @ weights["vector"]).tolist(), strict=True):
            margin = weights["offset"] + meaning + by_words[sentence] - _BAR_WITH_MODEL
            is_plain = by_cues[sentence] >= _PLAIN_CUES
            result[sentence] = max(margin, result[sentence]) if is_plain else margin
    return result


def features(sentence: str) -> set[str]:
    """A sentence's words, its pairs of words, and its first word after a `^`."""
    words = re.findall(r"[\w']+|[,;:]", sentence.lower().replace("’", "'"))
    return {*words, *map(" ".join, pairwise(words)), *(f"^{word}" for word in words[:1])}
