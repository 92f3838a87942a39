"""What an agent is told when it starts: the briefing, handoffs and goals."""
