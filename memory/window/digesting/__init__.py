"""The digest: one page of passages from many files or a long log."""
