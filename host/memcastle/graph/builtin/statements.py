"""Read sentences of the form "subject, known phrase, object" as facts."""

import re
from collections.abc import Iterator

from memcastle.graph.builtin import identifiers, names, phrases, words
from memcastle.graph.builtin.phrases import Meaning
from memcastle.graph.builtin.prose import BLANK, line_around, looks_like_code
from memcastle.graph.builtin.speakers import Speakers
from memcastle.model.extraction import OTHER, FoundName, FoundRelation

_REACH_CHARS = 300  # How far a sentence may reach on either side of its object.
_PHRASE_CHARS = 80
_MAX_OBJECTS = 10
_MAX_ACRONYM_CHARS = 5

_VERBS = {wording.removeprefix("be "): meaning for wording, meaning in phrases.MEANINGS.items()}
_VERB_ENDINGS = tuple(f" {verb} " for verb in _VERBS)
_PHRASE = re.compile(
    rf"(?P<be> is| am| are|['’]m|(?: has| have|['’]ve) been)?(?: has| have|['’]ve)?"
    rf"(?: (?:{'|'.join(sorted(phrases.ADVERBS))})){{0,2}} (?P<verb>{'|'.join(_VERBS)}) \Z"
)
_ORIGIN = re.compile(rf" from (?:the )?{names.RUN}(?= to \Z)")
_ADVERBS_AT_END = re.compile(rf"(?: (?:{'|'.join(sorted(phrases.ADVERBS))}))+\Z")
_SUBJECT = rf"(?:{names.RUN}|{identifiers.HANDLE})"
_SUBJECTS = re.compile(rf"(?<![\w@/.'’-])(?:({_SUBJECT}) and )?({_SUBJECT})\Z")
_NEXT_OBJECT = re.compile(rf"(,? and |, )(?:the )?({names.RUN})")
_AFTER_NAME = re.compile(r"\**(?:\]\]|\]\([^\s)]{0,300}\))?(?: v?\d[\d.]{0,10}(?<!\.)\+?)?")
_NEXT_WORD = re.compile(r" ?(?:[.,;:!)(\n—–]|- |\Z)|(?: \w{1,10}){1,4} ago\b| (\w+)")
_SENTENCE_BREAK = re.compile(
    r"[.!?](?<!\b[DMS][rst]\.)(?<!\bMrs\.)(?<!e\.g\.)(?<!\b[A-Z]\.(?= [A-Z]))(?=\s|\Z)"
    # A line feed ends a sentence too, unless the words around it show that the line was only wrapped.
    r"|\n(?<=[.!?:]\n)|\n(?![a-z])(?<!\b[Ii]f\n)(?<!\bof\n)(?<!\b(?:that|when)\n)(?<!unless\n)(?<!whether\n)"
)
_WORD = re.compile(r"e\.g|[\w'’]+")


class Statements:
    """Reads the facts that the prose of one drawer states."""

    def __init__(self, prose: str, speakers: Speakers, project: str | None) -> None:
        self._prose = prose
        self._speakers = speakers
        self._project = project
        # For "lives in Paris and works at Acme": where the last statement's objects ended, and its subjects.
        self._last_end = -1
        self._last_subjects: list[FoundName] = []

    def about(self, run: re.Match[str]) -> list[FoundRelation]:
        """Return the facts of the statement whose first object is this run, if it is one."""
        lead_start = max(0, run.start() - _PHRASE_CHARS)
        lead = self._prose[lead_start : run.start()].rstrip("*[").removesuffix("the ")
        if " from " in lead:
            lead = _ORIGIN.sub("", lead)
        phrase = _PHRASE.search(lead) if lead.endswith(_VERB_ENDINGS) else None
        if not phrase:
            return []
        meaning = phrases.MEANINGS.get(f"be {phrase['verb']}" if phrase["be"] else phrase["verb"])
        sentence = self._asserted_sentence(run)
        if not meaning or not sentence:
            return []
        subjects = self._subjects(sentence[0], lead_start + phrase.start(), phrase["verb"])
        objects, end = self._objects(run, meaning)
        if phrase["verb"] == "joined" and self._is_a_person(run):
            return []
        self._last_end = end
        self._last_subjects = subjects
        return [
            FoundRelation(_as_subject(subject, meaning), meaning.predicate, target, meaning.confidence, sentence)
            for subject in subjects
            for target in objects
            if _can_be_related(subject, target, meaning)
        ]

    def _is_a_person(self, run: re.Match[str]) -> bool:
        """Return whether what was joined is a person: a speaker, or the Bo of "joined Bo for lunch"."""
        is_speaker = any(speaker.name == run[0] for speaker in self._speakers.all())
        return is_speaker or self._prose.startswith((" for ", " at ", " in the "), run.end())

    def _asserted_sentence(self, run: re.Match[str]) -> tuple[int, int] | None:
        """Return the span of the sentence around a run, unless it asks, quotes or doubts, or is too long to tell."""
        prose = self._prose
        earliest = max(0, run.start() - _REACH_CHARS)
        latest = run.end() + _REACH_CHARS
        start = max((found.end() for found in _SENTENCE_BREAK.finditer(prose, earliest, run.start())), default=0)
        closing = _SENTENCE_BREAK.search(prose, run.end(), latest)
        end = closing.end() if closing else len(prose)
        if start < earliest or end > latest:
            return None
        before = prose[start : run.start()]
        after = prose[run.end() : end]
        is_quoted = before.count('"') % 2 == 1 or before.count("“") > before.count("”")
        if is_quoted or "?" in after or _is_doubted(before, after) or looks_like_code(line_around(prose, run.start())):
            return None
        return run.start() - len(before.lstrip()), run.end() + len(after.rstrip())

    def _subjects(self, sentence_start: int, end: int, verb: str) -> list[FoundName]:
        """Return the one or two names that end at `end`, if they are the subject of their clause."""
        clause = _ADVERBS_AT_END.sub("", self._prose[sentence_start:end]).removesuffix(", who")
        if self._last_end >= sentence_start and self._prose[self._last_end : end] in (" and", ", and"):
            return self._last_subjects
        if self._project and clause.strip() == self._project and not words.is_ordinary(self._project):
            return [FoundName(self._project)]
        found = _SUBJECTS.search(clause)
        if not found:
            return []
        if found[1] and sentence_start + found.end(1) == self._last_end:
            texts = [found[2]]  # In "Ada uses Vim and Bo uses Emacs", Vim belongs to the clause before.
        elif _opens_a_clause(clause[: found.start()]):
            texts = [text for text in found.groups() if text]
        else:
            return []
        if verb.split()[0] in phrases.PLAIN_VERBS and len(texts) == 1 and texts != ["I"]:
            return []
        subjects = (self._subject(text, end) for text in texts)
        return [subject for subject in subjects if subject]

    def _subject(self, text: str, offset: int) -> FoundName | None:
        if text == "I":
            return self._speakers.at(offset)
        if text.startswith("@"):
            return identifiers.person_with(text)
        name = self._name(text)
        if not name:
            return None
        first_word, space, _ = name.partition(" ")
        if space and name not in words.TECHNOLOGIES and words.is_ordinary(first_word):
            return None  # In "Running Rocket requires Docker", the first capital only opens the sentence.
        return FoundName(name)

    def _objects(self, first: re.Match[str], meaning: Meaning) -> tuple[list[FoundName], int]:
        """Return the names that a phrase governs, and where the last of them ends."""
        listed = list(self._listed(first))
        if meaning.predicate == "located_in":
            listed = listed[:1]  # In "Paris, France", the second name only says which Paris.
        found = [self._name(text) for text, _ in listed]
        return [FoundName(name, meaning.object_kind) for name in found if name], listed[-1][1] if listed else -1

    def _listed(self, first: re.Match[str]) -> Iterator[tuple[str, int]]:
        """Yield each run of "A, B and C" with its end. Without the "and", B may be somebody who is spoken to."""
        end = self._end_of_object(first.end())
        if end is None:
            return
        yield first[0], end
        pending = []
        for _ in range(_MAX_OBJECTS):
            following = _NEXT_OBJECT.match(self._prose, end)
            end = self._end_of_object(following.end()) if following else None
            if not following or end is None:
                return
            pending.append((following[2], end))
            if "and" in following[1]:
                yield from pending
                return

    def _end_of_object(self, end_of_run: int) -> int | None:
        """Return where an object ends, with its markup and version, or `None` if the run only describes a noun."""
        rest = _AFTER_NAME.match(self._prose, end_of_run)
        end = rest.end() if rest else end_of_run
        following = _NEXT_WORD.match(self._prose, end)
        if not following or not names.is_whole(self._prose, end):
            return None
        word = following[1]
        return end if not word or word in words.LINKING_WORDS or word in phrases.AFTER_AN_OBJECT else None

    def _name(self, run: str) -> str | None:
        """Return the name in a run. Beside a known phrase, an abbreviation such as `IBM` is one too."""
        if self._project and run.lower() == self._project.lower():
            return run
        is_abbreviation = run.isalpha() and run.isupper() and 1 < len(run) <= _MAX_ACRONYM_CHARS
        name = run if is_abbreviation and not words.is_ordinary(run) else names.name_in(run)
        return None if not name or names.is_ordinary_here(name, self._prose) else name


def _is_doubted(before: str, after: str) -> bool:
    before = before.lower()
    if "n't" in before or "n’t" in before or "[ ]" in before:
        return True
    if not phrases.DOUBTS_BEFORE.isdisjoint(_WORD.findall(before)):
        return True
    return not phrases.DOUBTS_AFTER.isdisjoint(_WORD.findall(after.lower()))


def _opens_a_clause(before: str) -> bool:
    """Return whether what follows this start of a sentence can be a subject."""
    last_word = "".join(before.split()[-1:])
    if last_word.endswith(BLANK):
        return False
    return not last_word[-1:].isalnum() or last_word.lower() in phrases.BEFORE_A_SUBJECT


def _as_subject(subject: FoundName, meaning: Meaning) -> FoundName:
    return subject._replace(kind=meaning.subject_kind) if subject.kind == OTHER else subject


def _can_be_related(subject: FoundName, target: FoundName, meaning: Meaning) -> bool:
    if subject.name.lower() == target.name.lower():
        return False
    if subject.name in words.TECHNOLOGIES and meaning.subject_kind == "person":
        return False
    if meaning.predicate == "located_in" and names.has_inner_capital(target.name):
        return False
    return meaning.allows_software or words.TECHNOLOGIES.isdisjoint((subject.name, target.name))
