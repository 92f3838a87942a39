"""Installing Halflife in the project files of a harness, and taking it out again."""
