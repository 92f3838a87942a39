"""The SQLite index: the catalog of notes, their passages and vectors, and the view on a date."""
