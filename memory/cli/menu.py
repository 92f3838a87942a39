"""Every command, by job, with its one-line summary.

`--help` prints from this table, so that it imports no command.
"""

MENU: dict[str, dict[str, str]] = {
    "Write and read notes": {
        "init": "Create a store.",
        "add": "Record a lesson, decision, convention or preference.",
        "show": "Print one note.",
        "edit": "Change a note's text or keys.",
        "list": "List notes.",
        "learn": "List what recurs in conversations and is worth a note.",
        "fact": "Set, get or unset a fact about an entity.",
    },
    "Find": {
        "search": "Find notes by meaning and by keyword.",
        "context": "Print the briefing that an agent loads.",
        "recall": "Find what was said in past conversations.",
        "related": "Show a note's neighbours in the graph.",
    },
    "Decide": {
        "binding": "List the decisions and conventions in force.",
        "check": "Show the binding rules that bear on a plan or a change.",
        "accept": "Put a proposal into force.",
        "reject": "Turn a proposal down.",
        "incidents": "List what needs a person now.",
    },
    "Review and forget": {
        "review": "List the notes that are stale, disputed, in conflict or old.",
        "dispute": "Say that a note is wrong, and why.",
        "confirm": "Say that notes still hold, and restart their clocks.",
        "forget": "Archive a note, with a reason.",
        "restore": "Bring an archived or deleted note back.",
        "prune": "Archive what has decayed or expired.",
        "log": "Tell what came and what left, when, by whom and why.",
    },
    "Share with a team": {
        "skill": "Promote, match, test and export skills.",
        "overlap": "Find one rule stated in several places.",
        "import": "Bring in notes, decision records and rule files.",
        "sync": "Commit the store's files, pull and push.",
        "merge-driver": "Merge two versions of a note. Git calls this.",
    },
    "Wire into agents": {
        "setup": "Install hooks, MCP and instructions for a harness.",
        "hook": "Answer one harness event from standard input.",
        "mcp": "Serve the store over MCP on standard input and output.",
        "handoff": "Save or show the state of a piece of work.",
        "goal": "Set or show the goal that hooks restate.",
    },
    "Keep a context window lean": {
        "audit": "Show where an agent's context window goes.",
        "spill": "Put large output in a file and print a receipt.",
        "tools": "Search a list of tool definitions.",
        "digest": "Read many files and return one page.",
    },
    "Look after the store": {
        "index": "Bring the index up to date.",
        "lint": "Check the notes.",
        "schema": "Print the JSON Schema of a note's frontmatter.",
        "eval": "Test that questions find the right notes.",
        "cron": "Print, install or remove the crontab lines.",
        "serve": "Watch, run the schedules and keep the model warm.",
        "report": "Write the store as one HTML page.",
        "doctor": "Check the installation and print each fix.",
        "completion": "Print the shell completion script.",
    },
}

COMMANDS = {name: summary for section in MENU.values() for name, summary in section.items()}
