"""Times searches in a process that stays: python benchmarks/warm.py QUERIES, in a store.

QUERIES has one on each line, and none is asked twice. It prints the median seconds of a search
and of embedding its query.
"""

import statistics
import sys
import time
from pathlib import Path

from memory import Memory, embedding

WARM_UP = 5


def seconds(function, query):
    started = time.perf_counter()
    function(query)
    return time.perf_counter() - started


def main(file):
    with Memory() as memory:
        steps = (memory.search, embedding.load().embed_query)
        times = [
            [seconds(step, query) for step in steps]
            for query in Path(file).read_text().splitlines()
        ]
    print(*map(statistics.median, zip(*times[WARM_UP:], strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
