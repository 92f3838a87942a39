"""Prompts that call for no note and no skill in particular. A model wrote them for this project.

They are the background against which a match is measured, so one bar suits every store.
"""

from pathlib import Path

REQUESTS = (
    "Yes, go ahead.",
    "Thanks, that works.",
    "No, that is not what I meant. Try again.",
    "Continue where you left off.",
    "Hello, what can you do for me?",
    "Can you help me with something?",
    "Summarise what you have done so far.",
    "What do you think we should do next?",
    "Explain what this function does.",
    "Where in the code is this handled?",
    "Rename this variable to something clearer.",
    "Fix the typo in the second paragraph.",
    "Add a parameter to this method and update its callers.",
    "Make the button a little larger and move it to the left.",
    "Show me the files in this folder.",
    "Why did you choose that approach?",
    "Write a function that sorts a list of numbers.",
    "How do I loop over an array?",
    "Remove the unused code.",
    "Can you make this shorter and simpler?",
    "How do I change a setting in this app?",
    "What is the difference between these two options?",
    "Give me three ideas for a name.",
    "Rewrite this sentence so that it sounds more polite.",
    "Write a short story about an old lighthouse keeper.",
    "Draft a message to my colleague about tomorrow.",
    "Why is the sky blue?",
    "Who was the first person to climb that mountain, and when?",
    "What is 17 times 23?",
    "Is this statement true or false? Give your reasons.",
    "Explain the idea to me as if I were a beginner.",
    "I am tired today and cannot decide. What would you do?",
    "What do people usually keep in a drawer?",
    "List some advantages and disadvantages of living in a small town.",
    "Tell me something interesting.",
    "What does this word mean?",
)


def every_prompt() -> list[str]:
    """`REQUESTS`, and the terse things that people type to a coding agent in the middle of work."""
    return [*REQUESTS, *Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()]
