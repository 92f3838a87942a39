"""The commands' options and output. `cli/app.py` says which module has which command."""
