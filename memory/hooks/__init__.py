"""Answering a harness's hooks: the briefing, notes, refusals, spills and compactions."""
