from pathlib import Path

import pytest

from memory.language.sections import BLOCK_BEGIN, BLOCK_END


@pytest.mark.usefixtures("memory", "on_path")
def test_setup_replaces_the_instructions_of_an_older_release(cli):
    file = Path("AGENTS.md")
    file.write_text(f"Above.\n\n{BLOCK_BEGIN}\n## Team memory\nOld advice.\n{BLOCK_END}\nBelow.\n")
    cli("setup", "codex")
    text = file.read_text()
    assert text.startswith(f"Above.\n\n{BLOCK_BEGIN}\n") and text.endswith(f"{BLOCK_END}\nBelow.\n")
    assert "Old advice" not in text and text.count("## Team memory") == 1
    assert "in backticks" in text and '--on-command "git commit"' in text
