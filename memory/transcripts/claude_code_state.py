"""What Claude Code logs beside the messages: its queue of typed ones, and each request's prefix."""

from collections import deque

from memory.transcripts.api_shapes import loaded_tools, text_of
from memory.transcripts.claude_code_tree import Tree
from memory.transcripts.events import Prefix
from memory.transcripts.intent import without_slash_command
from memory.transcripts.json_records import Json, mapping, sequence, string

_MAX_OPEN_REQUESTS = 32


class Queue:
    """Messages typed while the agent worked. Older versions log them nowhere else."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._waiting: deque[str] = deque()
        self._expects_prompt = False

    def delivered(self, record: Json) -> str:
        """The message that a queue operation gave to the agent, unless another line has it."""
        operation, text = record.get("operation"), text_of(record.get("content"))
        if operation == "enqueue":
            self._waiting.append(text)
            return ""
        if text and text in self._waiting:
            self._waiting.remove(text)
        elif self._waiting and not text:
            text = self._waiting.popleft()
        if operation == "dequeue":
            self._expects_prompt = True
            return ""
        # In versions that log attachments, `popAll` takes a message back into the editor.
        was_taken_back = operation == "popAll" and self._tree.has_attachments
        if was_taken_back or hash(text) in self._tree.attached_prompts:
            return ""
        return without_slash_command(text)

    def note_prompt(self) -> None:
        """A prompt that did not wait shows that the queue is empty, as it is after a restart."""
        if not self._expects_prompt:
            self._waiting.clear()
        self._expects_prompt = False


class Prefixes:
    """The system prompt and the tools, which only newer versions log."""

    def __init__(self, tree: Tree) -> None:
        # A snapshot leaves out a little of what was sent, so the two must not be compared.
        self._takes_snapshots = not tree.has_request_shapes
        self._latest = Prefix()
        self._by_hash: dict[str, Prefix] = {}
        self._requests: deque[tuple[str, str]] = deque(maxlen=_MAX_OPEN_REQUESTS)

    def take(self, record: Json) -> None:
        attachment = mapping(record.get("attachment"))
        if record.get("type") == "api-request-shape":
            shape = mapping(record.get("shape"))
            self._latest = Prefix(text_of(shape.get("system")), loaded_tools(shape.get("tools")))
            self._by_hash[string(record.get("shapeHash"))] = self._latest
        elif record.get("type") == "api-request":
            self._requests.append((string(record.get("id")), string(record.get("shapeHash"))))
        elif attachment.get("type") == "prompt_snapshot" and self._takes_snapshots:
            listed = map(mapping, sequence(attachment.get("tools")))
            tools = loaded_tools([tool.get("schema", tool) for tool in listed])
            self._latest = Prefix(text_of(attachment.get("systemPrompt")) or None, tools or None)

    def of_reply(self, record: Json) -> Prefix:
        """What was sent for a reply. A request on the side, as for a title, has other tools."""
        for request_id, shape_hash in self._requests:
            if request_id == record.get("requestRef"):
                return self._by_hash.get(shape_hash, self._latest)
        return self._latest
