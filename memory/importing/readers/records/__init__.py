"""The steps of reading a decision record: its words, layout, labels, names and claims."""
