"""Tell words, and names that are made of words, from random characters."""

import re

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")

# The letters that often follow each letter in English and in the names of code. They make up
# about half of all pairs, so a random string soon has one that is not here.
_FOLLOWERS = """
    a:bcdfgiklmnprstuvwxyz b:abcdeijlnorsuy c:acdehiklmorstuy d:abcdefilmnoprstuy e:abcdefgiklmnopqrstvwxy
    f:acdefilorstuy g:aeghilnorsu h:aeiortu i:abcdefgklmnoprstvxz j:aeosu k:aeilsuw l:acdefilnopstuvy m:abdeilmopstuy
    n:acdefgiklnopstuvy o:abcdefgiklmnoprstuvwxy p:adefhilmoprstuy q:u r:abcdefgiklmnoprstuvwy s:acdefghiklmnopqrstuwy
    t:abcdefhilmnoprstuwxy u:abcdefgilmnoprst v:aeio w:adehinors x:aceipt y:aeimnopst z:aeio
"""
_COMMON_PAIRS = frozenset(entry[0] + follower for entry in _FOLLOWERS.split() for follower in entry[2:])
_LETTERS_PER_RARE_PAIR = 4
_MAX_RARE_PAIRS = 2
_LETTERS_PER_VOWEL = 4
_MIN_MEAN_WORD_LETTERS = 4
_MIN_WORD_LETTERS = 3
_MAX_NAME_PARTS = 6
_LAST_WORDS_OF_NAMES = frozenset("key token hash hmac digest decode encode string bytes base auth".split())
_MAX_WORD_LETTERS = 12
_MIN_SHARE_OF_WORDS = 0.7
_MAX_NUMBERS = 2  # In a name, beyond one for each of its words.

VOCABULARY = frozenset(
    """
    password passwords passwd passphrase pass pwd pw secret secrets token tokens key keys apikey api auth oauth bearer
    credential credentials creds cookie session private public access refresh client server user username login account
    admin root db database host proxy id name jwt rsa dsa ssh ssl tls aws gcp kms gpg pgp pem sha md aes hmac ec ed sql
    pg url uri http https env environ var variable config cfg conf settings options opts params args kwargs self this
    str string strings bytes bytearray int integer bool boolean char varchar text any object optional union type field
    value val data input output prompt form file path ref reference param parameter arg argument flag option stdin
    get set read load fetch make create generate decode encode decrypt encrypt hash hashed encrypted encoded decoded
    plain plaintext raw base utf hex new old current default stored saved given confirm confirmation result response
    none null nil undefined true false yes no on off empty blank unset unknown required missing invalid incorrect wrong
    valid correct expired hidden masked redacted removed omitted filtered sensitive placeholder example sample dummy
    fake test foo bar baz xxx todo tbd fixme change changeme changeit me replace insert enter here goes your my our some
    the a an is are was be to of in for with from or and not if it as at by that must should can will may when then
    please again reset forgot manager policy length strength error failed return await lambda function def instead
    word requires takes sets specifies accepts overrides provide supply cat
    """.split()
)
"""The words with which code, forms and manuals speak about a secret. A value that is made of them is not one."""


def parts_of(name: str) -> list[str]:
    """Return the words and numbers of a name in lower case, whether it is in `camelCase`, `snake_case` or another."""
    return [part.lower() for part in _PART.findall(name)]


def is_words(text: str) -> bool:
    """Return whether a text is mostly words, as `Ed25519PrivateKey` and `keys/prod.pem` are."""
    letters = 0
    word_letters = 0
    words = 0
    numbers = 0
    parts = parts_of(text)
    for part in parts:
        if part.isdigit():
            numbers += 1
            continue
        letters += len(part)
        if part in VOCABULARY or _is_pronounceable(part):
            word_letters += len(part)
            words += len(part) >= _MIN_WORD_LETTERS
    if 1 < len(parts) <= _MAX_NAME_PARTS and parts[-1] in _LAST_WORDS_OF_NAMES:
        return True
    if not words or numbers > max(words, _MAX_NUMBERS):
        return False
    if word_letters >= _MIN_SHARE_OF_WORDS * letters:
        return True
    # Abbreviations cannot be pronounced. But a random text seldom has a known word among parts of a word's length.
    has_known_word = any(len(part) >= _MIN_WORD_LETTERS and part in VOCABULARY for part in parts)
    has_word_lengths = letters >= _MIN_MEAN_WORD_LETTERS * len(parts) and max(map(len, parts)) <= _MAX_WORD_LETTERS
    return has_known_word and has_word_lengths


def is_only_vocabulary(text: str) -> bool:
    """Return whether a text has nothing but words of `VOCABULARY`, as `your-password-here` has."""
    return all(part in VOCABULARY for part in parts_of(text))


def has_vocabulary(text: str) -> bool:
    """Return whether a text has a word of `VOCABULARY`, as `base64Decode` has."""
    return any(part in VOCABULARY for part in parts_of(text))


def _is_pronounceable(word: str) -> bool:
    if len(word) < _MIN_WORD_LETTERS:
        return False
    rare_pairs = sum(word[at : at + 2] not in _COMMON_PAIRS for at in range(len(word) - 1))
    vowels = sum(map(word.count, "aeiouy"))
    if vowels * _LETTERS_PER_VOWEL < len(word):
        return rare_pairs == 0 and vowels > 0
    return rare_pairs <= min(_MAX_RARE_PAIRS, (len(word) - 1) // _LETTERS_PER_RARE_PAIR)
