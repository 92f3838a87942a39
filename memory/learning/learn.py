"""`learn --with`: sending the conversations that no model has read, and keeping what passes."""

import contextlib
import os
import time
from bisect import bisect
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

from memory.arrival import ledger
from memory.conversations.sources import transcripts
from memory.errors import HalflifeError
from memory.harnesses import conversations_in_environment
from memory.harnesses.logs import epoch_seconds
from memory.harnesses.transcripts import Transcript
from memory.learning import models
from memory.learning.answers import Dropped, Writer, form_mistake
from memory.learning.condensing import Excerpt, condense
from memory.learning.progress import Progress, only_run
from memory.learning.request import request_for
from memory.lifecycle import share as sharing
from memory.notes.model import Note
from memory.notes.store import personal_setting
from memory.support.project import project_names
from memory.support.text import plural
from memory.tokens import estimate_tokens
from memory.workspace import Workspace

_MAX_TALK_TOKENS = 20_000
"""In one request. A conversation that is cut into small parts loses its own corrections."""
_IDLE_SECONDS = 30 * 60
"""After this long without a turn, a conversation counts as finished."""


@dataclass
class Learned:
    """`read` and `waiting` count conversations. `tokens` is an estimate of what was sent.

    A dry run has `requests`, and counts what a real one would read and send.
    """

    notes: list[Note] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    read: int = 0
    waiting: int = 0
    tokens: int = 0
    is_capped: bool = False
    requests: list[str] = field(default_factory=list)

    def summary(self) -> str:
        read = f"{plural(self.read, 'conversation')} in about {self.tokens:,} tokens"
        written = f"Wrote {plural(len(self.notes), 'note')} and dropped {len(self.dropped):,}."
        done = f"Would send {read}." if self.requests else f"Read {read}. {written}"
        return f"{done} Still waiting: {self.waiting:,}." if self.waiting else done


class _Unread(NamedTuple):
    """An excerpt, and for a transcript's last one, the transcript and its size when it was read."""

    excerpt: Excerpt
    completes: tuple[Path, int] | None


def waiting(workspace: Workspace, sources: Sequence[str]) -> dict[str, int]:
    """The tokens of each conversation's unread talk, by its id."""
    progress, sizes = Progress(), Counter[str]()
    known = set(progress.turns)
    for transcript in _changed(workspace, sources, progress):
        for excerpt in condense(transcript, known, _MAX_TALK_TOKENS):
            known.update(excerpt.keys)
            sizes[excerpt.conversation] += excerpt.tokens
    return dict(sizes)


def learn(
    workspace: Workspace,
    model: str,
    sources: Sequence[str] = (),
    *,
    dry_run: bool = False,
    share: bool = False,
    max_tokens: int | None = None,
    folder: Path | None = None,
) -> Learned:
    """`folder` is where a command line runs, if not in the current one."""
    if not model.strip() or os.environ.get("MEMORY_LEARNING"):
        raise HalflifeError("usage", "Name a model with --with, and not from within `learn`.")
    cap = max_tokens or personal_setting("learn.max_tokens")
    with contextlib.nullcontext() if dry_run else only_run(workspace.personal_store()):
        run = _Run(workspace, sources, cap)
        try:
            for batch, request in run.requests():
                if dry_run:
                    run.learned.requests.append(request)
                else:
                    run.keep(model, models.ask(model, request, folder, workspace.warn), batch)
        except HalflifeError as error:
            if dry_run or error.code != "model_failed":
                raise
            run.progress.save(error.message)
            earlier = f" Before that: {run.learned.summary()}" if run.learned.read else ""
            message = f"{error.message} Those conversations stay unread.{earlier}"
            raise HalflifeError(error.code, message) from None
        finally:
            run.finish(share=share)
        if not dry_run:
            run.progress.save()
    return run.learned


def _changed(workspace: Workspace, sources: Sequence[str], progress: Progress) -> list[Transcript]:
    project = project_names(workspace.checkout)[0]
    found = transcripts(workspace, sources)
    return [one for one in found if not (one.is_subagent or progress.has_read(one.path, project))]


class _Run:
    def __init__(self, workspace: Workspace, sources: Sequence[str], cap: int) -> None:
        self.learned = Learned()
        self.progress = Progress()
        self._workspace = workspace
        self._cap = cap
        self._project = project_names(workspace.checkout)[0]
        self._writer = Writer(workspace)
        self._read: set[str] = set()
        self._going_on: set[str] = set()
        self._without_news: list[tuple[Path, int]] = []
        """These may be copies of a transcript that is still in the queue."""
        self._queue = deque(self._unread(sources))

    def _unread(self, sources: Sequence[str]) -> list[_Unread]:
        """What there is to send, oldest first. A turn that several copies have comes once."""
        known = set(self.progress.turns)
        ended = {one.conversation for one in ledger.contexts(self._workspace.store) if one.ended}
        callers = set(conversations_in_environment())
        unread = []
        changed = _changed(self._workspace, sources, self.progress)
        for transcript in sorted(changed, key=lambda one: one.path.stat().st_mtime):
            stat, name = transcript.path.stat(), transcript.conversation
            excerpts = condense(transcript, known, min(_MAX_TALK_TOKENS, self._cap // 2))
            if not excerpts:
                self._without_news.append((transcript.path, stat.st_size))
                continue
            idle = abs(time.time() - (epoch_seconds(excerpts[-1].at) or stat.st_mtime))
            if name in callers or (idle < _IDLE_SECONDS and name not in ended and not sources):
                self._going_on.add(name)
                continue
            known.update(key for excerpt in excerpts for key in excerpt.keys)
            unread += [_Unread(excerpt, None) for excerpt in excerpts[:-1]]
            unread.append(_Unread(excerpts[-1], (transcript.path, stat.st_size)))
        return sorted(unread, key=lambda one: one.excerpt.at)

    def requests(self) -> Iterator[tuple[list[_Unread], str]]:
        """Each request is made after the last was answered, so that it has that one's notes."""
        while self._queue:
            left = self._cap - self.learned.tokens
            sizes = accumulate(one.excerpt.tokens for one in self._queue)
            count = bisect(list(sizes), min(left, _MAX_TALK_TOKENS))
            batch = list(islice(self._queue, max(count, 1)))
            while True:
                request = request_for(self._workspace, [one.excerpt for one in batch])
                if (tokens := estimate_tokens(request)) <= left:
                    break
                if len(batch) == 1:
                    advice = "Run it again, or raise `learn.max_tokens` in your personal settings."
                    self._workspace.warn(f"The cap of {self._cap:,} tokens is reached. {advice}")
                    self.learned.is_capped = True
                    return
                del batch[len(batch) // 2 :]
            yield batch, request
            self.learned.tokens += tokens
            self._read.update(self._queue.popleft().excerpt.conversation for _ in batch)
            self.learned.read = len(self._read)

    def keep(self, model: str, answers: list[object], batch: list[_Unread]) -> None:
        """Write the notes of one answer, and only then mark its conversations as read."""
        if answers and all(map(form_mistake, answers)):
            raise models.not_the_schema(model, form_mistake(answers[0]))
        for answer in answers:
            result = self._writer.write(answer, [one.excerpt for one in batch])
            if isinstance(result, Dropped):
                self.learned.dropped.append(result)
            else:
                self.learned.notes.append(result)
        for excerpt, completes in batch:
            self.progress.mark_turns(excerpt.keys)
            if completes:
                self.progress.mark_transcript(completes[0], self._project, completes[1])
        self.progress.save()

    def finish(self, *, share: bool) -> None:
        """Count what still waits, and give each new note the standing that it has by now."""
        left = self._going_on | {one.excerpt.conversation for one in self._queue}
        self.learned.waiting = len(left)
        for path, size in () if self._queue else self._without_news:
            self.progress.mark_transcript(path, self._project, size)
        view = self._workspace.view(quiet=True)
        notes = [view.get(note.id) or note for note in self.learned.notes]
        if public := [note.id for note in notes if share and sharing.is_for_the_team(note)]:
            shared = sharing.share(self._workspace, public, every=False, dry_run=False)
            notes = [*shared, *(note for note in notes if note.id not in public)]
        self.learned.notes = notes
