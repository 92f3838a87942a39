"""What people had to say again and again, in the same words or in others."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory.arrival.gate import every_prompt
from memory.conversations import cues
from memory.conversations.proposals import quoted, shareable
from memory.conversations.sightings import MIN_CONVERSATIONS, key_of
from memory.conversations.statements import own_lines
from memory.findings import wording
from memory.findings.overlap import group
from memory.findings.wording import words
from memory.index.database import Index
from memory.index.vectors import cached_for_user
from memory.index.view import View
from memory.language.sentences import split_sentences
from memory.support.text import fold
from memory.workspace import Workspace

_MAX_TYPED_LENGTH = 1500
_MAX_SENTENCE_LENGTH = 200
_MAX_COMPARED_SENTENCES = 3000
_MIN_TEMPLATE_SENTENCES = 3
_MAX_LIKENESS_TO_STEERING = -0.1
"""On the scale of `grouping`: 0 is one subject, and 1 is the same text."""
_MAX_LIKENESS_IF_FOR_GOOD = 0.3
_MIN_SHARED_WITH_NOTE = 0.3
_MAX_NOTE_STATEMENTS = 30

_HABIT = r"(?i)\b(?:should|before|after)\b"
"""Once, these words are no sign of a rule. Said again and again, they are."""
_FOR_GOOD = r"(?i)\b(?:always|never|before|after)\b"
_PERSONAL = r"(?i)\bI(?:['’]d| would)? (?:prefer|like|want|hate|rather)\b|\b(?:me|my)\b"
_OPENING = r"(?i)^(?:(?:ok|okay|yes|yeah|and|also|but|again|so|please)\b[,:]? +|no, +)+"


class Said(NamedTuple):
    text: str
    conversation: str
    at: str
    path: str
    line: int

    @property
    def key(self) -> str:
        return key_of("saying", " ".join(re.findall(r"\w+", fold(self.text))))


def sentences_of(prompt: str) -> list[str]:
    """The sentences that someone typed. A long prompt is a plan, a log or a template."""
    if len(prompt) > _MAX_TYPED_LENGTH:
        return []
    typed = split_sentences("\n".join(line.text for line in own_lines(prompt) if line.is_prose))
    return [shareable(sentence) for sentence in typed if len(sentence) <= _MAX_SENTENCE_LENGTH]


def recurring(workspace: Workspace, view: View, said: Sequence[Said]) -> list[list[Said]]:
    """Each rule that was said in enough conversations and that no note has, oldest words first."""
    by_text: dict[str, list[Said]] = defaultdict(list)
    for one in sorted(_outside_templates(said), key=lambda one: one.at, reverse=True):
        if _may_be_rule(one.text):
            by_text[one.text].append(one)
    texts = list(by_text)[:_MAX_COMPARED_SENTENCES]
    if not _is_often([one for text in texts for one in by_text[text]]):
        return []
    found = []
    with _forgetful(workspace) as scratch:
        for alike in _groups(scratch, texts):
            members = [one for text in alike for one in by_text[text]]
            if _is_often(members) and not _is_steering(scratch, alike):
                found.append(sorted(members, key=lambda one: (one.at, one.path, one.line)))
        noted = _noted_statements(view) if found else {}
        return [members for members in found if not _is_noted(scratch, members, noted)]


def title_of(sentence: str) -> str:
    title = re.sub(_OPENING, "", sentence).lstrip("- ").rstrip(".! ")
    return title[:1].upper() + title[1:] if title.partition(" ")[0].isalpha() else title


def command_for(sentence: str) -> str:
    title = quoted(title_of(sentence))
    triggers = "".join(f" --on-command {quoted(glob)}" for glob in _named_commands(sentence))
    if re.search(_PERSONAL, sentence):
        return f"memory add preference {title}{triggers}"
    return f"memory add convention {title} --status proposed{triggers}"


def _named_commands(sentence: str) -> list[str]:
    """The commands at which a rule is due. In "lint before you commit" that is the commit."""
    rule, *occasion = re.split(r"(?i)\bbefore\b", sentence, maxsplit=1)
    if occasion:
        if step := re.match(r"(?i) (?:\w+ )?(commit|push)(?:ting|ing|es|s)?\b", occasion[0]):
            return [f"git {step[1].lower()}"]
        rule = occasion[0].partition(",")[0]
    return re.findall(r"`([a-z][\w.-]* [\w ./:=-]+)`", rule)


def _outside_templates(said: Sequence[Said]) -> Iterator[Said]:
    """A prompt is a template if several of its sentences come again word for word."""
    conversations: dict[str, set[str]] = defaultdict(set)
    prompts: dict[tuple[str, int], list[Said]] = defaultdict(list)
    for one in said:
        conversations[one.text].add(one.conversation)
        prompts[one.path, one.line].append(one)
    for sentences in prompts.values():
        repeated = {one.text for one in sentences if len(conversations[one.text]) > 1}
        if len(repeated) < _MIN_TEMPLATE_SENTENCES:
            yield from sentences


def _may_be_rule(sentence: str) -> bool:
    bare = re.sub(_OPENING, "", sentence)
    if any(cues.find(kind, bare) for kind in ("question", "request", "moment", "doubt")):
        return False
    has_cue = cues.strength(bare) > 0 or cues.find("choice", bare) or re.search(_HABIT, bare)
    return bool(has_cue) and wording.may_state_rule(bare)


def _is_often(members: Sequence[Said]) -> bool:
    return len({one.conversation for one in members}) >= MIN_CONVERSATIONS


@contextlib.contextmanager
def _forgetful(workspace: Workspace) -> Iterator[Workspace]:
    """The workspace with an index in memory, so that no vector of a conversation is saved."""
    with contextlib.closing(Index.temporary()) as index:
        yield Workspace(workspace.store, warn=workspace.warn, index=index)


def _groups(scratch: Workspace, texts: Sequence[str]) -> list[list[str]]:
    groups = group(scratch, texts, lambda *_: True, margin=0.0, progress=lambda _: None)
    return [[texts[position] for position in positions] for positions in groups]


def _is_steering(scratch: Workspace, texts: Sequence[str]) -> bool:
    """Whether sentences are like those with which anyone steers an agent.

    "Always lint before you commit" is close to "lint it", but says when. It may come closer.
    """
    embedder = scratch.retriever.embedder()
    cosines = scratch.retriever.vectors(texts) @ cached_for_user(embedder, every_prompt()).T
    baseline = embedder.calibration.same_subject
    likeness = (float(cosines.max(axis=1).mean()) - baseline) / (1 - baseline)
    is_for_good = any(re.search(_FOR_GOOD, text) or cues.find("scope", text) for text in texts)
    return likeness > (_MAX_LIKENESS_IF_FOR_GOOD if is_for_good else _MAX_LIKENESS_TO_STEERING)


def _noted_statements(view: View) -> dict[str, frozenset[str]]:
    """What the notes state, with its stems. A proposal counts, and so does one that was refused."""
    texts = []
    for note in view.notes(*wording.COMPARED_TYPES):
        if note.active or note.status in ("proposed", "rejected"):
            texts += [
                note.title,
                *(statement.text for statement in wording.statements_of_note(note)),
            ]
    return {text: words(text).stems for text in texts}


def _is_noted(
    scratch: Workspace, members: Sequence[Said], noted: dict[str, frozenset[str]]
) -> bool:
    own = list(dict.fromkeys(title_of(one.text) for one in members))
    own_stems = [words(text).stems for text in own]
    shares = {
        text: max(len(stems & wanted) / max(len(wanted), 1) for wanted in own_stems)
        for text, stems in noted.items()
    }
    near = sorted(shares, key=lambda text: -shares[text])[:_MAX_NOTE_STATEMENTS]
    near = [text for text in near if shares[text] >= _MIN_SHARED_WITH_NOTE]
    if not set(own).isdisjoint(near):
        return True
    groups = _groups(scratch, [*own, *near]) if near else []
    return any(set(group) & set(own) and set(group) & set(near) for group in groups)
