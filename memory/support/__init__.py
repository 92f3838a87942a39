"""Plumbing that knows nothing of notes: files, git, text and globs."""
