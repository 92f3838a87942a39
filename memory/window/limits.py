"""The thresholds that the audit checks and that the other parts keep to."""

MAX_RESULT_TOKENS = 2000
"""A tool's result of more than this many tokens belongs in a file."""
MANY_TOOLS = 20
"""A list of this many tools or more belongs behind a search tool."""
MANY_TOOL_TOKENS = 10_000
"""A tool list of more than this many tokens belongs behind a search tool."""
CORE_TOOLS = 5
"""The audit suggests keeping this many of the most called tools loaded."""
DRIFT_STEPS = 5
"""The audit reports a goal that was last stated more than this many steps ago."""
BULK_FILES = 10
"""The audit reports reading this many files or more without editing them."""
PAGE_TOKENS = 800
"""The default size of a digest."""
