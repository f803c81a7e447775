"""Find runs of capitalised words in prose, and decide which of them are names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from memcastle.graph.builtin import gazetteer, words
from memcastle.graph.builtin.prose import capitals_mark_names, line_around
from memcastle.graph.builtin.words import is_ordinary
from memcastle.model import limits

_EXTENDED_LATIN = "".join(filter(str.isupper, map(chr, range(0x100, 0x180))))

CAPITAL = rf"[A-ZÀ-ÖØ-Þ{_EXTENDED_LATIN}ȘȚ\u0386\u0388-\u03ab\u0400-\u042f]"
"""The pattern of a Latin, Greek or Cyrillic capital."""

_LETTERS = r"[\w\u0300-\u036f]{0,40}+"
_REST_OF_WORD = rf"{_LETTERS}(?:[-'’]{CAPITAL}{_LETTERS}){{0,3}}+(?:\.js\b|\+\+|#(?!\w))?+"
_PARTICLE = "of the|of|van der|van den|van|von|de la|de|da|del|di|du|la|le|bin|al|upon"
_GAP = rf"(?:(?<=\b[DMS][rst])\. |(?<=\bMrs)\. |(?<=\bProf)\. |['’]s | (?:(?:{_PARTICLE}) |[A-HJ-Z]\. )?)"
_NEXT_WORD = rf"{_GAP}(?!I\b){CAPITAL}{_REST_OF_WORD}"
_REST_OF_RUN = rf"{_REST_OF_WORD}(?:{_NEXT_WORD}){{0,12}}+"

RUN = CAPITAL + _REST_OF_RUN
"""The pattern of capitalised words in a row, with the small words that a name can have between them."""

# Most capitals just open a sentence. The pattern itself passes over those, which is far quicker than judging each.
_STARTS_A_WORD = r"(?<![\w@/.\\$<#-].)(?!(?<=I)\b)"
_AFTER_A_WORD = r"(?<=[\w,] .)|(?<=[ *\[][*\[].)"
_BEFORE_A_CAPITAL = rf"(?={_LETTERS}{_GAP}(?!I\b){CAPITAL}|[a-z]{{0,20}}+[A-Z])"
_CANDIDATE = re.compile(rf"{CAPITAL}{_STARTS_A_WORD}(?:{_AFTER_A_WORD}|{_BEFORE_A_CAPITAL}){_REST_OF_RUN}")
_MID_SENTENCE = re.compile(r"(?:(?<![\w'’])([\w'’]++)(?<!\d)|,) (?:\*\*?|\[\[?)?\Z")
_WORD_CHARS = 20
_LABEL_CHARS = 120
_GOES_ON = re.compile(rf"[\w(\[/\\=<@]|[.:]\w|-\d| [&+] {CAPITAL}")
_WRAPPED = re.compile(rf" ?\n *{CAPITAL}\w*+(?!:)")
_WRAPPED_LINE_CHARS = 60
_TITLE = re.compile(r"(?:Dr|Mr|Mrs|Ms|Prof|Professor|Aunt|Uncle)\.? ")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z][a-z]+")
_INNER_CAPITAL = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_ACRONYM = re.compile(r"[A-Z\d-]+s?")
_SURNAME_PREFIXES = ("Mc", "Mac", "De", "Di", "Le", "La")
_MAX_WORDS = 4
_MAX_LOOKS = 20  # At how many of a first name's mentions a surname is looked for.
_VENDORS = words.word_set("Amazon Apache Apple Google Microsoft Mozilla")
_OPENS_A_PLACE = words.word_set("Central East Fort Great Mount New North Saint South West")
_WORD_AFTER = re.compile(r" ([a-z]{3,20})\b")
_VERB_FORM = re.compile(r"\w+(?:ed|s|ing|ly)|came|gave|got|left|made|met|said|sent|told|took|went|won|wrote|will")
_SORTS_OF_THING = words.word_set(
    "app community company framework library organization package project team tool website"
)
_IN_A_LABEL = re.compile(r"\[[^\[\]]*+\Z|\A *\|")
_SURNAME = re.compile(rf" ({CAPITAL}{_REST_OF_WORD})(?! {CAPITAL})")
_QUOTED_TITLE = re.compile(
    rf'"(?<= .)({CAPITAL}[\w\'’]*+(?: (?:(?:a|and|in|of|the|to) ){{0,2}}{CAPITAL}[\w\'’]*+){{0,6}})[.,!]?"'
)
_BEFORE_A_TITLE = re.compile(r"\b(?:album|book|film|movie|novel|series|song|watched)(?: called| titled|,)? \Z")


def candidates(prose: str) -> Iterator[re.Match[str]]:
    """Yield the runs that may be names: those in mid-sentence, of several words, or with an inner capital."""
    return islice(_CANDIDATE.finditer(prose), limits.BUILT_IN_CANDIDATES)


def is_name_by_capitals(prose: str, run: re.Match[str], name: str) -> bool:
    """Return whether a run stands where its capitals show a name. `name` is what `name_in` made of it."""
    start, end = run.span()
    is_mid_sentence = not run[0].startswith(name) or _follows_a_plain_word(prose, start)
    if not is_mid_sentence and (" " in name or not has_inner_capital(name)):
        return False
    if not is_whole(prose, end) or is_ordinary_here(name, prose):
        return False
    if not _is_well_known(name) and not _stands_as_a_name(prose, run, name):
        return False
    line = line_around(prose, start)
    may_go_on_below = len(line) > _WRAPPED_LINE_CHARS and _WRAPPED.match(prose, end)
    return not may_go_on_below and capitals_mark_names(line)


def _is_well_known(name: str) -> bool:
    return name in words.TECHNOLOGIES or has_given_name(name) or is_place(name)


def _stands_as_a_name(prose: str, run: re.Match[str], name: str) -> bool:
    """Return whether the words around an unknown name leave it one."""
    before = prose[max(0, run.start() - _LABEL_CHARS) : run.start()].rpartition("\n")[2]
    if " " in name:
        # Link texts and table cells are often in Title Case, so there each word must be a name's.
        return not _IN_A_LABEL.search(before) or all(_is_proper(part) for part in name.split() if not part.islower())
    if has_inner_capital(name):
        return True
    if before.endswith((" a ", " an ")) or gazetteer.is_language_or_people(name):
        return False  # "A Quadtree" is one of a sort.
    following = _WORD_AFTER.match(prose, run.end())
    if not following or following[1] in words.FUNCTION_WORDS or following[1] in _SORTS_OF_THING:
        return True
    # Before a noun, as in "the Hamming distance", it only tells which.
    return not before.endswith(" the ") and _VERB_FORM.fullmatch(following[1]) is not None


def has_given_name(name: str) -> bool:
    """Return whether a name is a well-known given name, or starts with one."""
    return name.partition(" ")[0] in gazetteer.GIVEN_NAMES


def is_place(name: str) -> bool:
    """Return whether a name is a well-known place's, or is made like `New Haven` or `Kansas City`."""
    first_word, space, _ = name.partition(" ")
    return name in gazetteer.PLACES or name.endswith(" City") or (bool(space) and first_word in _OPENS_A_PLACE)


def in_full(name: str, prose: str) -> str:
    """Return a first name with its surname, if the same text gives it just one. Return any other name as it is."""
    if " " in name or name in words.TECHNOLOGIES or name in gazetteer.PLACES:
        return name
    surnames = set()
    start = prose.find(f"{name} ")
    for _ in range(_MAX_LOOKS):
        if start < 0:
            break
        surname = _SURNAME.match(prose, start + len(name))
        if surname and _is_proper(surname[1]) and not prose[start - 1 : start].isalpha():
            surnames.add(surname[1])
        start = prose.find(f"{name} ", start + 1)
    full_name = f"{name} {surnames.pop()}" if len(surnames) == 1 else name
    return full_name if name_in(full_name) == full_name else name


def in_lower_case_first(prose: str) -> Iterator[str]:
    """Yield the well-known names like `macOS`."""
    for name in sorted(words.LOWER_CASE_FIRST):
        start = prose.find(name)
        if start >= 0 and prose[start - 1 : start] in " \n([*" and is_whole(prose, start + len(name)):
            yield name


def quoted_titles(prose: str) -> Iterator[str]:
    """Yield the titles that are quoted after a word such as "book"."""
    for title in islice(_QUOTED_TITLE.finditer(prose.replace("“", '"').replace("”", '"')), limits.BUILT_IN_CANDIDATES):
        if _BEFORE_A_TITLE.search(prose, max(0, title.start() - _WORD_CHARS), title.start()):
            yield title[1]


def _follows_a_plain_word(prose: str, start: int) -> bool:
    """Return whether a comma or a word without capitals leads. After any other word, a run is the rest of something."""
    found = _MID_SENTENCE.search(prose, max(0, start - _WORD_CHARS), start)
    if not found:
        return False
    word = found[1]
    return not word or word.islower() or word.startswith(("I'", "I’"))


def is_whole(prose: str, end: int) -> bool:
    """Return whether a run ends at `end`, and is not the start of a path, a call or a longer name."""
    return not _GOES_ON.match(prose, end)


def is_ordinary_here(name: str, prose: str) -> bool:
    """Return whether the same text also has a one-word name in lower case, as an ordinary word."""
    return " " not in name and name not in words.TECHNOLOGIES and f" {name.lower()} " in prose


def has_inner_capital(word: str) -> bool:
    """Return whether a word is written like `GitHub`."""
    return _INNER_CAPITAL.search(word) is not None


def is_acronym(word: str) -> bool:
    """Return whether a word is all in capitals, as an abbreviation or for emphasis."""
    return _ACRONYM.fullmatch(word) is not None or word.isupper()


@lru_cache(maxsize=4096)
def name_in(run: str) -> str | None:
    """Return the name in a run of capitalised words, or `None` if its words alone show that it has none."""
    parts = _trimmed(run.split(" "))
    name = " ".join(parts)
    title = _TITLE.match(name)
    if title:
        return name_in(name[title.end() :])
    if name in words.TECHNOLOGIES or name in gazetteer.GIVEN_NAMES or (name in gazetteer.PLACES and not name.isupper()):
        return name
    capitalised = [part for part in parts if not part.islower()]
    if not 0 < len(capitalised) <= _MAX_WORDS or len(name) >= limits.EXTRACTED_NAME_CHARS:
        return None
    if len(parts) == 1:
        return name if _is_proper(name) else None
    if "of" in parts and words.DESIGNATORS.isdisjoint(parts):
        return None  # "Ada of Acme" is two names, and "Table of Contents" is none.
    return name if _is_proper_phrase(capitalised) and not _is_run_together(parts) else None


def _trimmed(parts: list[str]) -> list[str]:
    """Drop what stands beside a name with a capital of its own: `Thanks Ada`, `Paris Monday`, `Slack URL`."""
    while parts and (parts[0].islower() or _before_apostrophe(parts[0]).lower() in words.FUNCTION_WORDS):
        parts = parts[1:]
    while parts and (parts[-1].islower() or _is_appended(parts[-1])):
        parts = parts[:-1]
    return parts


def _before_apostrophe(word: str) -> str:
    return word.removesuffix("'s").removesuffix("’s")


def _is_appended(word: str) -> bool:
    return word.lower() in words.CALENDAR_WORDS or (is_acronym(word) and is_ordinary(word))


def _is_proper_phrase(parts: list[str]) -> bool:
    """Return whether several capitalised words are one name, and not a label, a heading or a person's thing."""
    if any(part != _before_apostrophe(part) or part.lower() in words.FUNCTION_WORDS for part in parts):
        return False
    if parts[-1] in words.DESIGNATORS or (parts[0] in words.DESIGNATORS and _is_proper(parts[-1])):
        return True
    if any(_looks_like_code(part) for part in parts):
        return False
    if is_ordinary(parts[0]) and parts[0] not in gazetteer.GIVEN_NAMES and parts[0] not in _OPENS_A_PLACE:
        return False  # "Fewer Mallocs" is a label.
    return parts[0] in gazetteer.GIVEN_NAMES or 2 * sum(map(_is_proper, parts)) >= len(parts)


def _is_run_together(parts: list[str]) -> bool:
    """Return whether these words are more likely two names than one, as `Ubuntu Python` is."""
    if parts[0] in gazetteer.GIVEN_NAMES or not words.DESIGNATORS.isdisjoint(parts):
        return False
    if len(parts) > 2:
        return not any(part.islower() or part.endswith(".") for part in parts)
    if parts[0] in _VENDORS:
        return False
    return not words.TECHNOLOGIES.isdisjoint(parts) or is_acronym(parts[-1])


def _is_proper(word: str) -> bool:
    """Return whether a capitalised word is neither an ordinary word, nor an abbreviation, nor a name from code."""
    if word in words.TECHNOLOGIES:
        return True
    if is_acronym(word) or word in words.DESIGNATORS or _looks_like_code(word):
        return False
    return not any(map(is_ordinary, word.split("-")))


def _looks_like_code(word: str) -> bool:
    """Return whether a word is like `Max_size`, `Base64` or `ParseLine`. `TikTok` and `McCoy` are not."""
    if word in words.TECHNOLOGIES:
        return False
    if "_" in word or any(map(str.isdigit, word)):
        return True
    if not has_inner_capital(word):
        return False
    humps = _HUMP.findall(word)
    if not humps or humps[0] in _SURNAME_PREFIXES:
        return False
    if len(humps) == 2 and humps[1] in ("DB", "SQL", "OS", "JS", "AI"):
        return False
    return len(humps) > 2 or any(map(is_ordinary, humps))
