"""Skills: promoting a lesson, firing on triggers, testing them, and exporting to harnesses."""
