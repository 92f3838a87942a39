"""Reading the files that a team already has, such as AGENTS.md or a decision record, as notes."""
