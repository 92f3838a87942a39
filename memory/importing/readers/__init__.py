"""A reader for each kind of original. Readers produce drafts and write nothing."""
