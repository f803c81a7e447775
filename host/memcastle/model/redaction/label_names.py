"""What a label, such as `DB_PASS`, `apiKey` or `token_url`, says about its value."""

from enum import Enum, auto
from functools import lru_cache

from memcastle.model.redaction.words import parts_of


class Label(Enum):
    """The sorts of label, from the one that says most to the one that says least."""

    PASSWORD = auto()
    """`password`, `DB_PASS`."""
    MAYBE_PASSWORD = auto()
    """`pass`, which has other meanings, and `password_prod`."""
    CHOSEN_SECRET = auto()
    """`JWT_SECRET`, `SECRET_KEY`: mostly generated, but people choose some."""
    TOKEN = auto()
    """`token`, `api_key`."""
    KEY = auto()
    """`STRIPE_KEY`."""
    PLAIN_KEY = auto()
    """`key`."""


_PASSWORD_ENDINGS = ("password", "passwords", "passwort", "passwd", "passw", "passphrase", "passcode")
_SHORT_PASSWORD_ENDINGS = ("pass", "pwd", "psk")
_NOT_PASSWORDS = frozenset("bypass compass encompass surpass overpass trespass getpass askpass oldpwd nopasswd".split())
# Words that make `pass` a password.
_ACCOUNTS = frozenset(
    """db database sql mysql pg postgres mongo redis rabbitmq admin root user smtp mail email ftp ssh ldap bind auth
    proxy vpn wifi wpa store key keystore srcstore deststore srckey destkey require master login sudo become http
    basic default""".split()
)
# Words that make `password` the name of a button or a message.
_ACTIONS = frozenset("show hide forgot change reset enter invalid wrong incorrect require label".split())
# Words that make `key` a secret.
_SECRET_KEYS = frozenset(
    """api access private priv auth license licence signing encryption master account shared subscription app
    application client consumer service admin functions preshared hmac jwt aes crypto unseal recovery""".split()
)
# Words that make `key` or `token` no secret.
_HARMLESS_HEADS = frozenset(
    """key public pub publishable site primary foreign sort partition cache idempotency dedup dedupe row hash range
    object routing lookup group index unique composite translation i18n message storage hot host issue project gpg
    pgp websocket mon tur don page next prev previous continuation pagination paging cursor sync delta resume
    cancel recv cancellation pad eos bos unk sep cls mask""".split()
)
# Words after which a label names something about a secret, and not the secret.
_HARMLESS_TAILS = frozenset(
    """id ids name names file files filename path dir url uri endpoint type kind length len size count limit ttl expiry
    expires expiration timeout field label prompt hint policy ref arn version format algorithm alg method mode env var
    header prefix suffix pattern regex re error message msg text title placeholder required enabled min max stdin
    command cmd helper provider manager mgr store location fingerprint digest checksum sha index usage at time date
    address alias class encoder encoding chars spec server host user username scope scopes source""".split()
)
# Words after which a label still means the same.
_NEUTRAL_TAILS = frozenset("value string str data base b base64 hex plain raw confirm confirmation new old".split())


@lru_cache(maxsize=4096)
def classify(name: str, word_before: str = "") -> Label | None:
    """Return the sort of a label, or `None` if its value is no secret."""
    words = [part for part in parts_of(f"{word_before} {name}") if not part.isdigit()]
    for at in reversed(range(len(words))):
        label = _classify_word(words[at], words[at - 1] if at else "", is_joined=bool(at) and not word_before)
        if label is None:
            continue
        tail = set(words[at + 1 :]) - _NEUTRAL_TAILS
        if tail & _HARMLESS_TAILS or (label in (Label.KEY, Label.PLAIN_KEY) and {"public", "pub"} & set(words)):
            return None
        return _weakened(label) if tail else label
    return None


def _classify_word(word: str, previous: str, *, is_joined: bool) -> Label | None:
    """Classify one word of a label. `is_joined` says that the word before it is surely part of the label."""
    if word in _NOT_PASSWORDS:
        return None
    if word.endswith(_PASSWORD_ENDINGS):
        return Label.MAYBE_PASSWORD if previous in _ACTIONS else Label.PASSWORD
    if word == "pw":
        return Label.PASSWORD if previous in _ACCOUNTS else Label.MAYBE_PASSWORD
    for ending in _SHORT_PASSWORD_ENDINGS:
        if word.endswith(ending):
            is_certain = ending != "pass" or (word.removesuffix(ending) or previous) in _ACCOUNTS
            return Label.PASSWORD if is_certain else Label.MAYBE_PASSWORD

    word = word.removesuffix("s")
    if word.endswith("secret"):
        return Label.CHOSEN_SECRET
    if word.endswith("token"):
        return None if (word.removesuffix("token") or previous) in _HARMLESS_HEADS else Label.TOKEN
    if word.endswith("key"):
        head = word.removesuffix("key")
        return _classify_key(head or previous, is_joined=is_joined or bool(head))
    if word in ("auth", "oauth", "masterauth", "dockerconfigjson", "credential", "cred"):
        return Label.TOKEN
    return Label.KEY if word in ("pat", "salt") and is_joined else None


def _classify_key(head: str, *, is_joined: bool) -> Label | None:
    if head.endswith("secret"):
        return Label.CHOSEN_SECRET
    if head in _SECRET_KEYS or head.endswith(("api", "access")):
        return Label.TOKEN
    if head in _HARMLESS_HEADS:
        return None
    return Label.KEY if is_joined else Label.PLAIN_KEY


def _weakened(label: Label) -> Label | None:
    """Return what a label says when an unknown word follows it, as in `API_KEY_STAGING`."""
    if label is Label.PASSWORD:
        return Label.MAYBE_PASSWORD
    return None if label in (Label.MAYBE_PASSWORD, Label.PLAIN_KEY) else Label.KEY
