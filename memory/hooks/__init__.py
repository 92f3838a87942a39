"""Answering the hook events of Claude Code, Codex, Cursor and Gemini CLI."""
