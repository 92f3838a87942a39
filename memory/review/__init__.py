"""Seeing a note go wrong: the review queue, its evidence, and the check of a change."""
