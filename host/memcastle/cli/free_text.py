"""Tell the text from the flags in a command that takes free text, so that no typed word is dropped in silence.

`note run pytest with -v and more` could be read either way. A flag before the text is a flag. So is one after it, or
one that takes a value, but unless the text was quoted the user is told. Any other word of a note stays in it.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from memcastle.cli.global_flags import SWITCHES, VALUE_FLAGS, split_global_flags
from memcastle.cli.terminal import usage

_HELP_FLAG = "--help"
TAKES_ANY_TEXT = {"ignore_unknown_options": True, "help_option_names": [_HELP_FLAG]}
"""The context settings of a command whose words are free text, which may start with a dash, or even be `-h`."""

_QUERIES = {"search", "recall", "db query"}  # Their words are not kept, so a flag stays a flag wherever it stands.
_ASKS_FOR_A_LIST = {"list", "ls"}


class Flags(NamedTuple):
    """The flags that a command has."""

    switches: Collection[str]
    with_values: Collection[str]


class SortedWords(NamedTuple):
    """A command's arguments, rearranged so that no parser can take text for a flag."""

    arguments: list[str]
    """The command, its flags, a `--`, and then the text."""
    remark: str | None
    """What to tell the user of words that may have been meant as text."""


class _Argument(NamedTuple):
    words: list[str]
    """One word, or a flag with its value."""
    role: str
    """`text`, `switch`, `flag` (with a value), or `separator` for the `--` after which all is text."""


def takes_any_text(context_settings: Mapping[str, Any]) -> bool:
    """Return whether a command with these settings takes free text."""
    return bool(context_settings.get("ignore_unknown_options"))


def protect_text(arguments: Sequence[str], path: list[str], own_flags: Flags) -> SortedWords:
    """Rearrange the command line of a command that takes free text. `path` has the names that lead to the command."""
    start = next(end for end in range(len(arguments) + 1) if split_global_flags(arguments[:end]).words == path)
    flags = Flags({*own_flags.switches, *SWITCHES, _HELP_FLAG}, {*own_flags.with_values, *VALUE_FLAGS})
    rest, remark = _sort_words(arguments[start:], flags, " ".join(path))
    return SortedWords([*arguments[:start], *rest], remark)


def _sort_words(arguments: Sequence[str], flags: Flags, command: str) -> SortedWords:
    """Separate the flags among a command's own arguments from its text."""
    is_stored = command not in _QUERIES
    parsed = _parse(arguments, flags)
    text_places = [place for place, argument in enumerate(parsed) if argument.role == "text"]
    if not text_places:
        return SortedWords(list(arguments), None)
    _refuse_mistyped_flag(parsed, command)
    first, last = text_places[0], text_places[-1]
    is_quoted = first == last and " " in parsed[first].words[0]

    text: list[str] = []
    taken: list[str] = []
    doubtful: list[str] = []
    for place, (words, role) in enumerate(parsed):
        is_inside = first < place < last
        # A `--` inside the text is needed only before a word with a dash. Elsewhere, it is as in `git checkout -- a`.
        is_needless = role == "separator" and is_inside and not parsed[place + 1].words[0].startswith("-")
        if role == "text" or is_needless or (role == "switch" and is_inside and is_stored):
            text += words
            continue
        if role != "separator":
            taken += words
        if is_inside or (place > last and is_stored and not is_quoted):
            doubtful += words

    if command == "note" and "--" not in arguments and "--edit" not in taken:
        _refuse_lone_list(text)
    remark = None
    if doubtful:
        remark = f"`{' '.join(doubtful)}` was not read as text. Put the text in quotes to keep all of it."
    return SortedWords([*taken, "--", *text], remark)


def _parse(arguments: Sequence[str], flags: Flags) -> list[_Argument]:
    """Give each argument the role that a parser would."""
    parsed = []
    rest = iter(arguments)
    for word in rest:
        name, has_value, _ = word.partition("=")
        if word == "--":
            parsed.append(_Argument([word], "separator"))
            parsed += [_Argument([literal], "text") for literal in rest]
        elif word in flags.switches:
            parsed.append(_Argument([word], "switch"))
        elif name not in flags.with_values:
            parsed.append(_Argument([word], "text"))
        elif has_value:
            parsed.append(_Argument([word], "flag"))
        else:
            value = next(rest, None)
            if value is None:
                raise usage(f"{word} needs a value", "If it is text, put the text in quotes. ")
            parsed.append(_Argument([word, value], "flag"))
    return parsed


def _refuse_mistyped_flag(parsed: list[_Argument], command: str) -> None:
    """Raise for an unknown `--word` among other words. Alone, or after a `--`, it is text."""
    if sum(argument.role == "text" for argument in parsed) == 1:
        return
    for (word, *_), role in parsed:
        if role == "separator":
            return
        if role == "text" and word.startswith("--") and word[2:3].isalpha() and " " not in word:
            raise usage(f"there is no option {word}", "If it is text, put `--` before it. ", f"memcastle {command}")


def _refuse_lone_list(text: list[str]) -> None:
    if len(text) == 1 and text[0].lower() in _ASKS_FOR_A_LIST:
        raise usage(
            f"`note {text[0]}` would save the word {text[0]!r}, so nothing was saved",
            "`memcastle wake-up` shows this project's newest notes, and `memcastle drawer list --room WING/notes` "
            f"lists a wing's. To save that word, run `memcastle note -- {text[0]}`. ",
            "memcastle note",
        )
