"""What ten plausible rules would have refused in real conversations.

    python benchmarks/refusals.py CONVERSATIONS

CONVERSATIONS holds a team's Claude Code transcripts. Every refusal is printed. The files
are not at hand, so an edit is judged by its own old and new text, and a written file is all new.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import print_table

from memory import Memory
from memory.arrival.checkout import Checkout
from memory.arrival.engine import Engine
from memory.harnesses.transcripts import read_transcript
from memory.support.text import one_line

GO = ["*.go", "!*_test.go"]
RULES = {
    "No force pushes": {"forbid_command": ["git push *--force", "git push -f"]},
    "Hooks always run": {"forbid_command": ["git commit *--no-verify", "git commit -n"]},
    "Keep uncommitted work": {"forbid_command": ["git reset --hard", "git checkout -- ."]},
    "Delete no trees": {"forbid_command": ["rm -rf"]},
    "Stage files by name": {"forbid_command": ["git add -A", "git add ."]},
    "Tools come from mise": {"forbid_command": ["go install", "pip install", "npm install -g"]},
    "Print through the command": {"forbid_code": ["fmt.Println(", "print("], "applies_to": GO},
    "Return errors": {"forbid_code": ["panic(", "os.Exit("], "applies_to": GO},
    "Paths start at the repository": {"forbid_code": ["os.Getwd("], "applies_to": GO},
    "Swallow no error": {"forbid_code": ["if *err != nil { return nil }"], "applies_to": GO},
}


def main(conversations):
    counts, seen = Counter(), set()
    with tempfile.TemporaryDirectory() as folder, Memory.init(folder) as memory:
        for title, keys in RULES.items():
            memory.add("convention", title, **keys)
        engine = Engine(memory.workspace, Checkout(memory.root))
        for path in sorted(conversations.glob("*.jsonl")):
            for call in read_transcript(path, lambda _: None).turns():
                if call.kind != "call" or call.id in seen:
                    continue
                seen.add(call.id)
                counts["commands"] += bool(call.command)
                counts["edits"] += bool(call.edits)
                edits = tuple(edit._replace(path=Path(edit.path).name) for edit in call.edits)
                for rule, why in engine.refusals(call._replace(edits=edits)):
                    counts[rule.title] += 1
                    print(f"{path.name[:8]}:{call.line} {why} {one_line(call.command)}")
    print_table(
        ["", "count"], [[name, str(counts[name])] for name in ("commands", "edits", *RULES)]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
