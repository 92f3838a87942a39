"""Sharing a store through git.

All merging happens among git's objects, away from the working tree. Only a commit that the
remote has accepted is landed there, one whole file at a time, and a journal lets the next run
finish a landing that was cut short.
"""
