"""Find where code defines its names, by the keywords that most languages share. It is a guess, and no parser."""

import re
from typing import NamedTuple

from memcastle.model.deferred import pattern

_MODIFIERS = "export default pub public private protected internal static final abstract async data sealed open".split()
_KEYWORDS = "def class function func fn fun struct enum trait interface type record module protocol object".split()
_RETURN_TYPES = "void int bool boolean char string".split()

WORDS_BEFORE_A_NAME = [*_KEYWORDS, *_RETURN_TYPES, "async", "static"]
"""The words that most often come just before a name where it is defined."""
_DEFINITION = pattern(
    rf"""^[ \t]*(?:(?:{"|".join(_MODIFIERS)})(?:\(\w+\))?[ ])*
    (?:
        (?:{"|".join(_KEYWORDS)})\*?[ ](?:\([^()\n]*\)[ ])?(?P<named>\w+)(?=[ ]?[(<\[{{:=]|[ ](?:ext|impl|str|int)|$)
        | (?:const|let|var)[ ](?P<function>\w+)[ ]=[ ](?:async[ ])?(?:\(|function)
    )
    | ^(?:(?:export[ ])?const[ ]|\#define[ ])?(?P<constant>[A-Z_][A-Z0-9_]+)(?::[^=\n]+)?[ ]=[ ]
    | ^[ \t]*(?:(?:public|private|protected|static|void)[ ])+(?:[\w<>\[\],.*]+[ ]){{0,3}}\*?(?P<method>\w+)\([^;\n]*$
    | ^[ \t]+(?:(?:static|async|get|set)[ ])*(?!(?:if|for|while|switch|catch|function)\b)
        (?P<bare_method>\w+)[ ]?\([^()\n]*\)(?::[ ][^{{\n]+)?[ ]\{{
    | ^(?:\w+[ ]){{1,4}}\**(?P<c_function>\w+)\([^;()\n]*\)(?:[ ]\{{|\r?\n\{{)
    """,
    re.MULTILINE | re.VERBOSE,
)


class Definition(NamedTuple):
    """A name, and the offset in a text at which it is defined."""

    name: str
    start: int


def definitions_in(code: str) -> list[Definition]:
    """Return the classes, functions, types and constants that a piece of code defines."""
    found = [(match, match.lastgroup or 0) for match in _DEFINITION.finditer(code)]
    return [Definition(match[group], match.start(group)) for match, group in found]
