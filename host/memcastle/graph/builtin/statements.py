"""Read sentences of the form "subject, known phrase, object" as facts."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from memcastle.graph.builtin import gazetteer, identifiers, names, phrases, sentences, words
from memcastle.graph.builtin.phrases import Meaning
from memcastle.graph.builtin.prose import BLANK, line_around, looks_like_code
from memcastle.graph.builtin.speakers import Speakers
from memcastle.graph.builtin.topic import Topic
from memcastle.model import limits
from memcastle.model.extraction import OTHER, FoundName, FoundRelation


def _any_of(texts: Iterable[str]) -> str:
    """Return a pattern for the longest of some texts. Grouping them by first letter makes the search quick."""
    groups = groupby(sorted(texts, reverse=True), key=lambda text: text[0])
    return "|".join(f"{first}(?:{'|'.join(text[1:] for text in group)})" for first, group in groups)


_MAX_OBJECTS = 10
_MAX_ACRONYM_CHARS = 5

_VERBS = {wording.removeprefix("be ") for wording in phrases.MEANINGS}
_CHANGES = {verb.removesuffix(" to") + " from" for verb in _VERBS if verb.endswith("ed to")}
_CUE = re.compile(
    rf"[ *](?:{_any_of(_VERBS | _CHANGES | {'job at', 'role at'})})\*{{0,2}} (?:the )?[*_\[]{{0,3}}+(?=([\w{BLANK}-]+))"
)
_ADVERB = rf" (?:{_any_of(phrases.ADVERBS)})"
_PHRASE = re.compile(
    rf"(?P<be> is| am| are|['’](?:m|re|s)|(?: has| have|['’]ve) been)?(?: has| have|['’]ve)?"
    rf"(?:{_ADVERB}){{0,2}} (?P<verb>{_any_of(_VERBS)}) (?:the )?"
)
_MY_JOB = re.compile(r"\b[Mm]y (?:new |current )?(?:job|role) at (?:the )?")
_TERM = rf"(?:{names.RUN}|`[\w.-]++`|\[[\w.-]++\]|[a-z][\w-]{{1,40}}+(?:\.js\b)?+)"
_ORIGIN = re.compile(rf"(?<=ed) from (?:the )?{_TERM}(?:, {names.RUN})?(?= to )")
_WHO_IT_IS = re.compile(rf"(?:, | \()(?:my|our) (?:\w+ )?(?:{_any_of(phrases.PEOPLE)})[,)](?= )")
_WHAT_IT_IS = re.compile(
    r" is an? (?:(?!(?:for|of|to|that|which|with) )[\w-]+,? ){1,4}(?=(?:written in|built (?:on|with)) )"
)
_SAME_SUBJECT = re.compile(r"(?: (?:in|last) \w+(?: \d{4})?)?,? and")
_OPENING_DATE = re.compile(rf"\A(?:In|On|Since|Last|This) (?i:{_any_of(words.CALENDAR_WORDS)}) ")
_ADVERBS_AT_END = re.compile(rf"(?:{_ADVERB})+\Z")
_RELATIVE = re.compile(r",? (?:who|which)\Z")
_WE = r"[Ww]e|(?:[Tt]his|[Oo]ur) (?:project|library|package|repository|repo|app|application|codebase)|[Tt]he project"
_IS_WE = re.compile(_WE)
_SUBJECT = rf"(?:{_TERM}|{identifiers.HANDLE})"
_SUBJECTS = re.compile(rf"(?<![\w@/.'’-])(?:({_SUBJECT}) and )?({_WE}|{_SUBJECT})(?: project| library)?\Z")
_OBJECT = re.compile(_TERM)
_NEXT_OBJECT = re.compile(rf"(,? and |, )(?:the )?({_TERM})")
_COLLEAGUE = re.compile(rf"(?: together)? with ({names.RUN})(?![\w'’])")
_VERSION = re.compile(r"(?:(?: ?[≥>] ?| )v?\d[\d.]{0,10}(?<!\.)\+?)?")
_NEXT_WORD = re.compile(r" ?(?:[.,;:!)(—–]|- |\Z)|(?: \w{1,10}){1,4} ago\b| (\w+)")
_PACKAGE = re.compile(r"[a-z]{2}[a-z\d]*(?:-[a-z\d]+)*")
_TOOLS_IN_LOWER_CASE = {name.lower() for name in words.TECHNOLOGIES if not words.is_ordinary(name)}
_PAGES = words.word_set("api blog developer docs documentation example help support wiki")
_OF_SOFTWARE = ("uses", "depends_on")


class Statements:
    """Reads the facts that the prose of one drawer states."""

    def __init__(self, prose: str, content: str, speakers: Speakers, topic: Topic) -> None:
        self._prose = prose
        self._content = content
        self._speakers = speakers
        self._topic = topic

    def all(self) -> Iterator[FoundRelation]:
        """Yield the facts of each sentence in which a known phrase leads to what may be a name."""
        read_up_to = 0
        for cue in islice(_CUE.finditer(self._prose), limits.BUILT_IN_CANDIDATES):
            if cue.start() < read_up_to or not self._may_be_a_name(cue):
                continue
            span = sentences.span_around(self._prose, cue.start())
            if span:
                read_up_to = span[1]
                yield from self._facts_in(span, cue.start())

    def _may_be_a_name(self, cue: re.Match[str]) -> bool:
        word = cue[1]
        is_marked = not word.islower() or cue[0].endswith("[")
        return is_marked or word in _TOOLS_IN_LOWER_CASE or self._topic.named(word) is not None

    def _facts_in(self, span: tuple[int, int], offset: int) -> Iterator[FoundRelation]:
        content = self._content[slice(*span)]
        line = line_around(self._prose, offset)
        if looks_like_code(line) and looks_like_code(sentences.plain(line, line)):  # A link or ">=" is no code.
            return
        text = sentences.plain(self._prose[slice(*span)], content)
        sentence = _Sentence(_without_asides(text), self._prose, self._speakers, offset, self._topic)
        for fact in sentence.facts():
            if _as_written(fact.object) in content.lower():  # Markup may have stood between two names.
                yield fact._replace(span=span)


class _Sentence:
    """One sentence without its markup."""

    def __init__(self, text: str, prose: str, speakers: Speakers, offset: int, topic: Topic) -> None:
        self._text = text
        self._prose = prose
        self._speakers = speakers
        self._offset = offset
        self._topic = topic
        # For "lives in Paris and works at Acme": where the last statement's objects ended, and its subjects.
        self._last_end = -1
        self._last_subjects: list[str] = []

    def facts(self) -> Iterator[FoundRelation]:
        """Yield what the sentence states."""
        for phrase in _PHRASE.finditer(self._text):
            verb = phrase["verb"]
            meaning = phrases.MEANINGS.get(f"be {verb}" if phrase["be"] else verb)
            if meaning and not (verb == "joined" and self._is_a_person(phrase.end())):
                yield from self._stated(self._subjects(phrase.start(), verb), meaning, phrase.end())
        job = _MY_JOB.search(self._text)
        if job and phrases.END_OF_A_JOB.isdisjoint(self._text.lower().split()):
            yield from self._stated(["I"], phrases.MEANINGS["work at"], job.end())

    def _stated(self, subjects: list[str], meaning: Meaning, start: int) -> Iterator[FoundRelation]:
        """Yield the facts between some subjects and the objects that begin at `start`."""
        listed = list(self._listed(start))
        if not listed or not sentences.is_asserted(self._text[:start], self._text[listed[0][1] :]):
            return
        if meaning.predicate == "located_in":
            listed = listed[:1]  # In "Paris, France", the second name only says which Paris.
        self._last_end = listed[-1][1]
        self._last_subjects = subjects
        colleague = _COLLEAGUE.match(self._text, self._last_end)
        if subjects and colleague and meaning.predicate == "works_on" and names.has_given_name(colleague[1]):
            subjects = [*subjects, colleague[1]]
        for subject in subjects:
            for term, _ in listed:
                fact = self._fact(subject, meaning, term)
                if fact:
                    yield fact

    def _fact(self, subject_term: str, meaning: Meaning, object_term: str) -> FoundRelation | None:
        subject = self._subject(subject_term)
        target = self._name(object_term)
        is_project = subject is not None and self._topic.is_project(subject)
        if meaning == phrases.MOVED and is_project and target and _is_software(target):
            meaning = phrases.MEANINGS["switched to"]
        if meaning.predicate in _OF_SOFTWARE:
            # What looks like code is a package, and not a function, only if the other end is surely software.
            if target and _is_software(target):
                subject = subject or _package(subject_term) or _product(subject_term)
            elif subject and (is_project or _is_software(subject) or self._topic.named(subject.name)):
                target = target or _package(object_term)
        elif _IS_WE.fullmatch(subject_term):
            return None
        if not subject or not target or not _can_be_related(subject, target, meaning):
            return None
        if meaning == phrases.MOVED and not self._is_a_move(subject, subject_term, target):
            return None
        subject = _of_kind(subject, meaning.subject_kind)
        return FoundRelation(subject, meaning.predicate, _of_kind(target, meaning.object_kind), meaning.confidence)

    def _is_a_move(self, subject: FoundName, term: str, target: FoundName) -> bool:
        """Return whether "moved to" leads to a place: the object is a known one, or the subject is a person."""
        if names.is_place(target.name):
            return True
        if self._topic.is_project(target):
            return False
        word_before = "".join(self._text.partition(term)[0].lower().split()[-1:])
        return subject.kind == "person" or names.has_given_name(subject.name) or word_before in phrases.PEOPLE

    def _is_a_person(self, start: int) -> bool:
        """Return whether what was joined is a person: a speaker, or the Bo of "joined Bo for lunch"."""
        joined = _OBJECT.match(self._text, start)
        if not joined:
            return False
        is_known = names.has_given_name(joined[0]) or any(one.name == joined[0] for one in self._speakers.all())
        return is_known or self._text.startswith((" for ", " at ", " in the "), joined.end())

    def _subjects(self, end: int, verb: str) -> list[str]:
        """Return the one or two terms that end at `end`, if they are the subject of their clause."""
        if self._last_end >= 0 and _SAME_SUBJECT.fullmatch(self._text, self._last_end, end):
            return self._last_subjects
        clause, is_relative = _RELATIVE.subn("", _ADVERBS_AT_END.sub("", self._text[:end]))
        found = _SUBJECTS.search(clause)
        if not found:
            return []
        if is_relative:
            terms = [found[2]] if _takes_the_relative(clause[: found.start(2)]) else []
        elif found[1] and (found.end(1) == self._last_end or found[1][0].islower()):
            terms = [found[2]]  # In "Ada uses Vim and Bo uses Emacs", Vim belongs to the clause before.
        elif _opens_a_clause(clause[: found.start()]):
            terms = [term for term in found.groups() if term]
        else:
            return []
        if verb.split()[0] in phrases.PLAIN_VERBS and len(terms) == 1 and terms[0] not in ("I", "We", "we"):
            return []
        return terms

    def _subject(self, term: str) -> FoundName | None:
        if term == "I":
            return self._speakers.at(self._offset)
        if _IS_WE.fullmatch(term):
            return self._topic.we
        if term.startswith("@"):
            return identifiers.person_with(term)
        found = self._name(term)
        if not found or found.name in words.TECHNOLOGIES:
            return found
        if names.has_given_name(found.name):
            return found._replace(name=names.in_full(found.name, self._prose))
        first_word, space, _ = found.name.partition(" ")
        # In "Running Rocket requires Docker", the first capital only opens the sentence.
        return None if space and words.is_ordinary(first_word) else found

    def _listed(self, start: int) -> Iterator[tuple[str, int]]:
        """Yield each term of "A, B and C" with its end. Without the "and", B may be somebody who is spoken to."""
        first = _OBJECT.match(self._text, start)
        end = self._end_of_object(first.end()) if first else None
        if not first or end is None:
            return
        yield first[0], end
        pending = []
        for _ in range(_MAX_OBJECTS):
            following = _NEXT_OBJECT.match(self._text, end)
            end = self._end_of_object(following.end()) if following else None
            if not following or end is None:
                return
            pending.append((following[2], end))
            if "and" in following[1]:
                yield from pending
                return

    def _end_of_object(self, end_of_term: int) -> int | None:
        """Return where an object ends, with its version, or `None` if the term only describes a noun."""
        version = _VERSION.match(self._text, end_of_term)
        end = version.end() if version else end_of_term
        following = _NEXT_WORD.match(self._text, end)
        if not following or not names.is_whole(self._text, end):
            return None
        word = following[1]
        return end if not word or word in words.LINKING_WORDS or word in phrases.AFTER_AN_OBJECT else None

    def _name(self, term: str) -> FoundName | None:
        """Return the name in a term. Beside a known phrase, an abbreviation such as `IBM` is one too."""
        word = term.strip("`[]")
        known = self._topic.named(word.removeprefix("The "))
        if known:
            return known
        if word in words.TECHNOLOGIES or word in _TOOLS_IN_LOWER_CASE or word in gazetteer.PLACES:
            return FoundName(word)
        if term.startswith("[") and word.lower() not in _PAGES:
            return FoundName(word)
        if not term[0].isupper():
            return None
        is_abbreviation = term.isalpha() and term.isupper() and 1 < len(term) <= _MAX_ACRONYM_CHARS
        name = term if is_abbreviation and not words.is_ordinary(term) else names.name_in(term)
        return None if not name or names.is_ordinary_here(name, self._prose) else FoundName(name)


def _without_asides(text: str) -> str:
    """Drop an opening date, the origin of a move, ", my sister," and the "a tool" of "is a tool written in"."""
    for aside in (_OPENING_DATE, _ORIGIN, _WHO_IT_IS):
        text = aside.sub("", text)
    return _WHAT_IT_IS.sub(" is ", text)


def _as_written(found: FoundName) -> str:
    """Return a name in lower case, and a repository without its owner."""
    return found.name.rpartition("/")[2].lower()


def _package(term: str) -> FoundName | None:
    """Return the name in a code span, if it is spelled as a package is and is not just ordinary words."""
    word = term.strip("`")
    if word == term or not _PACKAGE.fullmatch(word) or all(map(words.is_ordinary, word.split("-"))):
        return None
    return FoundName(word)


def _product(term: str) -> FoundName | None:
    """Return a name like `RateLimiter`, which by its capitals alone would be a name from code."""
    return FoundName(term) if term.isalpha() and term[0].isupper() and names.has_inner_capital(term) else None


def _is_software(found: FoundName) -> bool:
    return found.name in words.TECHNOLOGIES or found.name in _TOOLS_IN_LOWER_CASE


def _opens_a_clause(before: str) -> bool:
    """Return whether what follows this start of a sentence can be a subject."""
    last_word = "".join(before.split()[-1:])
    if last_word.endswith((BLANK, "`")):
        return False
    return not last_word[-1:].isalpha() or last_word.lower() in phrases.BEFORE_A_SUBJECT


def _takes_the_relative(before: str) -> bool:
    """Return whether "which" means the name after this. In "a plugin for Flask which uses Redis", it does not."""
    return not before.endswith((" of ", " for ", " in ", " on ", " from ", " with ", " at "))


def _of_kind(found: FoundName, kind: str) -> FoundName:
    return found._replace(kind=kind) if found.kind == OTHER else found


def _can_be_related(subject: FoundName, target: FoundName, meaning: Meaning) -> bool:
    if subject.name.lower() == target.name.lower():
        return False
    if gazetteer.is_language_or_people(target.name) and not _is_software(target):
        return False
    if _is_software(subject) and meaning.subject_kind == "person":
        return False
    if meaning.predicate == "located_in" and names.has_inner_capital(target.name):
        return False
    return meaning.allows_software or not (_is_software(subject) or _is_software(target))
