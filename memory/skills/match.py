"""Which skills fit what an agent was asked or is doing."""

from memory.workspace import Workspace


def embed_skill_phrases(workspace: Workspace) -> None:
    """Embed the skills' phrases ahead of time, so that a hook does not have to."""
    if skills := workspace.view(quiet=True).active("skill"):
        from memory.arrival.meaning import Triggers

        Triggers(workspace, skills)
