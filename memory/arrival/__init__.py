"""Which notes an agent gets at a prompt or a tool call, and which calls a rule refuses."""
