"""A note's life: adding, editing, deciding, reviewing, forgetting and restoring it."""
