"""Race, kill and starve the installed command, and count what is lost. Linux only.

python benchmarks/fault_run.py [--seed N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from faults.agents import harness_deaths
from faults.crowd import crowd
from faults.kills import VICTIMS, kills
from faults.mishaps import MISHAPS, mishap

KILLS = dict.fromkeys(VICTIMS, 32) | {"the model's first compile": 8}
REPEATS = {"a truncated, then overwritten index": 10}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    parts = [(crowd, 16, 60), *((kills, *victim_and_count) for victim_and_count in KILLS.items())]
    parts.append((harness_deaths, 50))
    parts += [(mishap, name, REPEATS.get(name, 1)) for name in MISHAPS]
    print("| fault | tried | of which | lost or wrong | failed calls |\n|---|--:|---|--:|--:|")
    faults = 0
    for part, *arguments in parts:
        with tempfile.TemporaryDirectory() as folder:
            tally = part(Path(folder), seed, *arguments)
        print(
            f"| {tally.name} | {tally.tried} | {tally.remark} | "
            f"{len(tally.lost)} | {len(tally.failed)} |"
        )
        sys.stdout.flush()
        for problem in tally.lost + tally.failed:
            faults += 1
            print(problem, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
