"""`python -m memory`."""

from memory.cli import run_as_program

run_as_program()
