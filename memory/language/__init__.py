"""Working with text: terms, sentences, sections, chunks, shell lines and token budgets."""
