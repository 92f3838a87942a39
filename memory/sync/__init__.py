"""Sharing a store through git.

All merging happens in git's object database, away from the working tree. A commit is checked out
only after the remote has accepted it, one whole file at a time. A journal lets the next run finish
a checkout that was interrupted.
"""
