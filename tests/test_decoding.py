"""A file that is not UTF-8 is read as well as it can be, and never in silence."""

from pathlib import Path

import pytest

from memory.support.text import decode

NOTE = Path("knowledge/lessons/size.md")


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("Größe".encode("cp1252"), "Größe"),
        # These hold bytes that are valid UTF-8 by accident.
        ("„zu groß“".encode("cp1252"), "„zu groß“"),
        ("«\xa0été\xa0»".encode("cp1252"), "«\xa0été\xa0»"),
        ("Größe".encode("utf-16"), "Größe"),
        ("Größe".encode("utf-16-be"), "Größe"),
    ],
)
def test_a_note_reads_right_and_is_utf_8_after_a_write(memory, data, text):
    NOTE.write_bytes(data)
    assert memory.show("size").body == text
    [problem] = memory.lint()
    assert (problem.path, problem.severity) == (NOTE.as_posix(), "warning")
    assert "not UTF-8" in problem.message
    memory.confirm("size")
    assert NOTE.read_text("utf-8").endswith(text)
    assert memory.lint() == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf_8_is_no_problem(memory, encoding):
    NOTE.write_bytes("Größe, and a GrÃ¶ÃŸe that is meant".encode(encoding))
    assert memory.show("size").body == "Größe, and a GrÃ¶ÃŸe that is meant"
    assert memory.lint() == []


def test_lint_names_the_settings_and_the_eval_file_too(memory):
    Path("memory.toml").write_bytes("format = 1".encode("utf-16"))
    Path("knowledge/eval.yaml").write_bytes("# Größe".encode("cp1252"))
    assert [problem.path for problem in memory.lint()] == ["memory.toml", "knowledge/eval.yaml"]


def test_import_names_a_file_in_another_code_page(memory, cli):
    Path("docs").mkdir()
    Path("docs/russian.md").write_bytes("# Размер\n\nВсегда проверяй размер.".encode("cp1251"))
    Path("docs/clean.md").write_bytes("# Размер".encode())
    warnings = cli("import", "docs", "--dry-run").out
    assert "docs/russian.md: the file is not UTF-8, and was read as UTF-16 or Windows" in warnings
    assert "clean.md" not in warnings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_output_in_any_usual_encoding_is_text(encoding):
    assert decode("Größe\r\nzwei".encode(encoding)) == "Größe\nzwei"
