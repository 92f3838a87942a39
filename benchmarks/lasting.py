"""Fits the weights that tell a lasting constraint from one-off steering.

    python benchmarks/lasting.py

Run it after changing the default model, the ordinary prompts or `data/sentences-*.txt`, which are
model-written. It is a ridge regression on each sentence's vector and common words, and it rewrites
`memory/conversations/lasting.json`. `compaction.py` measures the result.
"""

import json
from collections import Counter

import numpy as np
from harness import HERE

from memory import embedding
from memory.arrival.gate import ordinary_prompts
from memory.conversations.constraints import WEIGHTS_FILE, features

MIN_OCCURRENCES = 4
WORD_SCALE = 0.12
RIDGE = 0.4


def examples(kind):
    return (HERE / "data" / f"sentences-{kind}.txt").read_text(encoding="utf-8").splitlines()


def main():
    lasting, passing = examples("lasting"), [*examples("passing"), *ordinary_prompts()]
    sentences = lasting + passing
    labels = np.array([1.0] * len(lasting) + [-1.0] * len(passing))
    held = [features(sentence) for sentence in sentences]
    counts = Counter(word for words in held for word in words)
    common = sorted(word for word, count in counts.items() if count >= MIN_OCCURRENCES)
    embedder = embedding.load()
    has_word = np.array([[word in words for word in common] for words in held], float)
    rows = np.hstack([embedder.embed(sentences), WORD_SCALE * has_word])
    centred = rows - rows.mean(axis=0)
    gram = centred.T @ centred + RIDGE * np.eye(rows.shape[1])
    fitted = np.linalg.solve(gram, centred.T @ labels)
    for_vector, for_words = np.split(fitted, [embedder.dimensions])
    weights = {
        "model": embedder.key,
        "offset": round(float(labels.mean() - rows.mean(axis=0) @ fitted), 4),
        "vector": for_vector.round(4).tolist(),
        "words": dict(zip(common, (WORD_SCALE * for_words).round(3).tolist(), strict=True)),
    }
    WEIGHTS_FILE.write_text(json.dumps(weights) + "\n", encoding="utf-8")
    print(f"Fitted to {len(lasting)} lasting and {len(passing)} passing sentences.")


if __name__ == "__main__":
    main()
