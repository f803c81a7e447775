"""Make the misspellings of a word, to find which of them was meant."""

from collections.abc import Iterator, Sequence


def one_slip_from(word: str, alphabet: Sequence[str]) -> Iterator[str]:
    """Yield the word with one character left out, two swapped, or one of the alphabet put in or in place of one."""
    for place in range(len(word) + 1):
        before = word[:place]
        rest = word[place:]
        yield before + rest[1:]
        yield before + rest[1:2] + rest[:1] + rest[2:]
        for character in alphabet:
            yield before + character + rest
            yield before + character + rest[1:]
