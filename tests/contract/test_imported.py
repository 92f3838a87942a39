"""What an earlier release imported is recognised, and never imported a second time.

`imported-1` is the store that format 1's first release made of `ORIGINALS`. Never edit either.
"""

import shutil
from pathlib import Path

from memory import Memory

RULES = """\
Answer in English.

Testing
-------
- Run the tests before you push.
    - Also the slow ones, on Fridays.

<!--
## Not a section
-->

<style_rules>
## Style ##
    Indent with four spaces.

1. Format the code:
   ```sh
   # not a heading
   make format
   ```
</style_rules>

> ## Quoted, and no section
> Keep pull requests small.

## Style
[IMPORTANT]: tabs
"""

ORIGINALS = {
    "project/AGENTS.md": RULES.encode(),
    "project/api/.cursorrules": "Naming\n• Use nouns for routes\n• No verbs\n".encode(),
    "project/adr/0001-use-queues.md": (
        b"# 1. Use queues\n\nDeciders:\n- @platform\n\n## Status\n\n"
        b"Superseded by [2](0002-use-tables.md)\n\n## Decision\n\nQueues.\n"
    ),
    "project/adr/0002-use-tables.md": (
        b"# 2. Use tables\n\nDeciders: data\n\n## Status\n\nAccepted\n\n## Decision\n\nTables.\n"
    ),
    "project/notes/Größe.md": "# Größe\n\nNicht „zu groß“, siehe [[sizes]].\n".encode("cp1252"),
    "project/notes/sizes.md": "Sizes\n=====\n\n- [tip] Measure first #ops\n".encode("utf-16"),
    "project/skills/deploy/SKILL.md": b"---\nname: deploy\ndescription: Ship it.\n---\nRun it.\n",
    "project/skills/deploy/scripts/run.sh": b"make deploy\n",
}


def write_originals():
    for name, data in ORIGINALS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def test_importing_again_changes_nothing(tmp_path):
    shutil.copytree(Path(__file__).with_name("imported-1"), tmp_path, dirs_exist_ok=True)
    write_originals()
    with Memory() as memory:
        stored = {note.id for note in memory.list(all=True)}
        imported = memory.import_notes("project")
    assert len(stored) == 10
    assert {note.id: note.result for note in imported.notes} == dict.fromkeys(stored, "unchanged")
