"""Passwords in command lines and in SQL, where only the program says what a flag or an argument means.

`-p` is a password for `sshpass`, a port for `ssh` and nothing for `mkdir`. Flags that say it themselves, such as
`--password`, are labels.
"""

import re
from collections.abc import Iterator
from functools import partial

from memcastle.model import deferred
from memcastle.model.redaction.engine import WORD_START, Rule
from memcastle.model.redaction.headers import cookies_at
from memcastle.model.redaction.judging import Position, is_password, is_token
from memcastle.model.redaction.spans import GUESSED_KIND, Secret
from memcastle.model.redaction.values import CUT, Value, read_quoted, read_value

_MIN_TOKEN_CHARS = 8
_LOOK_BACK_CHARS = 200

# The rest of a command, up to the next one or the end of its line, which a backslash or a backtick continues.
_ARGUMENTS = r"""(?:"[^"\n]{0,500}+"|'[^'\n]{0,500}+'|[\\`^]\r?\n|,\r?\n|[&;|](?=\w)|(?!\\n)[^\n|;&])*+"""
# What parts two arguments: in a shell, or in a list such as `["mysql", "-u", "root"]`.
_GAP = r"""(?:["'],\s{0,40}+|[ \t]{1,40}+(?:\\\r?\n[ \t]{0,40}+)?)"""
_FLAG_START = r"""(?<=[\s"'])"""
_WORD = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[^\s"'-]\S{0,200}+)"""
_OPTIONS = r"(?:[ ]++-\S{1,80}+){0,8}+"
_PORTS = deferred.pattern(r"[\d.]{1,15}(?::[\d.-]{1,15}){1,2}(?:/\w+)?|\d{1,5}")


def _flag(names: str) -> str:
    """Return the pattern of a flag whose value is the next argument, or follows it at once."""
    return rf"{_FLAG_START}(?:{names})(?:{_GAP}|=)?+(?!-)"


def _spaced(names: str) -> str:
    """Return the pattern of a flag whose value is the next argument."""
    return rf"{_FLAG_START}(?:{names})(?:{_GAP}|=)(?!-)"


def _after_user(names: str, separator: str = ":") -> str:
    """Return the pattern of a flag and a user's name, which is joined to the password."""
    return rf"""{_flag(names)}(?P<quote>["']?)[^\s"'{separator}]{{0,100}}+{separator}(?!//)"""


_LOGIN = r"\A(?=[^\n]{0,80}?\b(?:login|auth|create-for-rbac|server create)\b)(?s:.{0,1000}?)"

# The programs, and the pattern of what stands just before a password among their arguments.
_PASSWORDS = [
    # After `-p` and a space comes the database's name.
    ("mysql mariadb xtrabackup mycli", rf"{_FLAG_START}-p(?!rint|rune|ath|erm)(?=\S)"),
    ("mysqladmin", _spaced("password")),
    ("sshpass", rf"\A{_GAP}(?:-[^p\s]\S*+ ){{0,3}}[\"']?-p{_GAP}?+"),
    ("curl", _after_user("-[A-Za-z]{0,6}u|-U|--user|--proxy-user")),
    ("http xh", _after_user("-a|--auth")),
    ("lftp", _after_user("-u", ",")),
    ("etcdctl", _after_user("--user")),
    ("smbclient rpcclient smbcacls smbget winexe", _after_user("-U|--user", "%")),
    ("redis-cli valkey-cli keydb-cli redis-benchmark", _spaced("-a|AUTH|auth")),
    ("mongo cqlsh couchbase-cli evil-winrm xfreerdp rdesktop ncftp", _flag("-p|/p:")),
    ("cypher-shell twine", _spaced("-p")),
    ("sqlcmd osql isql tsql bcp mosquitto_ ipmitool unzip zip", _flag("-P")),
    ("ldap", _flag("-w")),
    ("ldappasswd slappasswd", _spaced("-s|-a")),
    ("docker podman buildah nerdctl skopeo helm oras crane az oc cf fly", _LOGIN + _flag("-p")),
    ("skopeo", _after_user("--(?:src-|dest-)?creds")),
    ("openssl", rf"(?<![\w-])pass:|{_spaced('-k|-K')}|\A passwd{_OPTIONS} (?:(?<=-salt )\S++ )?"),
    ("ssh-keygen", _spaced("-N|-P")),
    ("7za 7z rar unrar", rf"{_FLAG_START}-p(?=\S)"),
    ("plink pscp putty", _spaced("-pw")),
    ("useradd usermod", _spaced("-p")),
    ("snmp", _spaced("-c|-A|-X")),
    ("security", rf"\A [\w-]{{0,20}}(?:password|keychain|import)(?s:.{{0,500}}?){_spaced('-w|-p|-P')}"),
    ("htpasswd", rf"\A(?=[^\n]{{0,20}} -[A-Za-z]{{0,5}}b){_OPTIONS}(?: \d\d?)?(?: {_WORD}){{1,2}} (?=\S)"),
    ("rabbitmqctl", rf"\b(?:add_user|change_password|authenticate_user) {_WORD} "),
    ("wpa_passphrase", rf"\A {_WORD} "),
    ("nmcli", _spaced("password")),
    ("net", rf"\A use[r]? {_WORD}(?: /user:\S++)? (?![/*])"),
    ("cmdkey", "/pass:"),
    ("sqlplus expdp impdp", r"""\A(?: -\w++){0,3} ["']?\w{1,40}/"""),
    ("convertto-securestring", r"\A(?: -AsPlainText| -Force| -String){0,3} (?=[\"'])"),
]
# The same for tokens, which must look random.
_TOKENS = [
    ("vault bao", rf"\A (?:login|operator unseal){_OPTIONS} "),
    ("gh", rf"\A secret set\b(?s:.{{0,200}}?){_spaced('-b|--body')}"),
    ("curl", rf"""{_flag("-u|--user")}["']?(?=[\w-]{{20,200}}:["']?\s)"""),  # A key in place of the user's name.
    ("kubectl", r"--from-literal[= ][\w.-]{1,80}="),
    ("doctl", _spaced("-t")),
    ("nuget", _spaced("-k")),
    ("cargo", r"\A login "),
    ("mc", rf"\A alias set(?: {_WORD}){{3}} "),
    ("aws", rf"\A ssm put-parameter(?=.{{0,500}}SecureString).{{0,500}}?{_spaced('--value')}"),
    ("az", rf"\A keyvault secret set.{{0,500}}?{_spaced('--value')}"),
]

# Programs that read a password from their input.
_READS_INPUT = r"""(?x:
    [^\n|]{0,200}?
    (?: --pass(?:word|phrase)-(?:stdin|fd) | --with-token | --stdin | --data-file=- | \b(?:login|kinit|chpasswd)\b
      | \bsudo[ ]-\w*S | \b(?:smb)?passwd\b | \bsecrets?[ ](?:create|set|put)\b | \bcryptsetup\b )
)"""
_PIPE_TO_READER = deferred.pattern(rf"""["']?[ ]{{0,4}}(?:\\\n *)?\|{_READS_INPUT}""")
_PIPE_THEN_CUT = deferred.pattern(rf"""["']? ?\|[^\n|…]{{0,80}}?…|["']?(?={CUT}) ?\[?…""")
_PIPE_TO_CHPASSWD = deferred.pattern(r"""["']? ?\| ?(?:sudo )?chpasswd""")
_READER_BEFORE = deferred.pattern(rf"(?m)^{_READS_INPUT}[^\n|]*\Z")


def _read_arguments(before_secret: re.Pattern[str], kind: str, match: re.Match[str]) -> Iterator[Secret]:
    """Read every secret among a command's arguments."""
    offset = match.start("arguments")
    for found in before_secret.finditer(match["arguments"]):
        value = _read_argument(match.string, offset + found.end(), found.groupdict().get("quote"))
        if value is None or _PORTS.fullmatch(value.text):
            continue
        if is_password(value, Position.DATA) if kind == "password" else is_token(value, _MIN_TOKEN_CHARS):
            yield value.as_secret(kind)


def _read_argument(text: str, start: int, open_quote: str | None) -> Value | None:
    """Read a value, which may be the rest of an argument in quotes, as in `-u 'ann:two words'`."""
    return read_quoted(text, start, open_quote) if open_quote else read_value(text, start)


def _command(programs: str, before_secret: str, kind: str) -> Rule:
    """Return the rule for some programs. A name of five letters or more also stands for those that begin with it."""
    names = []
    literals = []
    for program in programs.split():
        is_short = len(program) < 5 and program not in ("ldap", "snmp", "curl")
        names.append(rf"{program}(?:\.exe)?(?= )" if is_short else rf"{program}[\w.-]{{0,20}}+")
        literals.append(f"{program} " if is_short else program)
    # A name is followed by an argument, so `mysql:8` and `mysql://` are no commands.
    pattern = rf"""{WORD_START}(?i:{"|".join(names)})(?=[ \t]|["'],)(?P<arguments>(?:["'],)?{_ARGUMENTS})"""
    return Rule(literals, pattern, partial(_read_arguments, deferred.pattern(before_secret), kind))


def _read_echo(match: re.Match[str]) -> Iterator[Secret]:
    """Read what is piped to a program that takes a password, as in `echo … | docker login --password-stdin`."""
    value = read_value(match.string, match.end())
    if value is None:
        return
    if value.is_followed_by(_PIPE_TO_CHPASSWD):
        value = value._replace(start=value.start + value.text.find(":") + 1)
    if value.is_followed_by(_PIPE_TO_READER):
        is_secret = is_password(value, Position.DATA)
    else:  # If the program has been cut off, only the value's look is left to go by.
        is_secret = value.is_followed_by(_PIPE_THEN_CUT) and is_token(value, _MIN_TOKEN_CHARS)
    if is_secret:
        yield value.as_secret("password")


def _read_here_string(match: re.Match[str]) -> Iterator[Secret]:
    line = match.string[max(0, match.start() - _LOOK_BACK_CHARS) : match.start()].rpartition("\n")[2]
    if _READER_BEFORE.match(line):
        yield from _read_next(match)


def _read_next(match: re.Match[str]) -> Iterator[Secret]:
    """Read the password that follows a match."""
    value = read_value(match.string, match.end())
    if value and is_password(value, Position.DATA):
        yield value.as_secret("password")


def _read_curl_cookies(match: re.Match[str]) -> Iterator[Secret]:
    for flag in re.finditer(r"""\s-b ["']?""", match[0]):
        yield from cookies_at(match.string, match.start() + flag.end())


_STRING = r"""(?:"[^"\n]{0,100}"|'[^'\n]{0,100}')"""
_SQL_STRING_START = r"""(?=[NE]?["'])"""

RULES = [
    *(_command(programs, before_secret, "password") for programs, before_secret in _PASSWORDS),
    *(_command(programs, before_secret, GUESSED_KIND) for programs, before_secret in _TOKENS),
    Rule(["curl "], f"curl {_ARGUMENTS}", _read_curl_cookies),
    Rule(["echo ", "printf "], r"""(?:echo(?: -[neE]{1,2})?|printf(?: ["']?%s(?:\\n)?["']?)?) """, _read_echo),
    Rule(["oracle:thin:"], r"oracle:thin:\w{1,40}/", _read_next),
    Rule(["<<<"], "<<< ?", _read_here_string),
    Rule(
        ["identified "],
        rf"(?:(?i:identified (?:with \w{{1,40}} )?(?:by|as)(?: password)?\s{{1,20}}){_SQL_STRING_START}"
        r"|IDENTIFIED BY (?!PASSWORD|RANDOM)|identified by (?=\w{6,40};))",
        _read_next,
    ),
    Rule(
        ["with password", "encrypted password", "login password", "set password"],
        rf"(?i:\w+ password(?: for \S{{1,100}})?(?: ?= ?(?:password\()?| )){_SQL_STRING_START}",
        _read_next,
    ),
    # Calls that take a user's name and then a password.
    Rule(
        ["auth=(", "basicauth(", "digestauth(", ".login(", "credential(", "credentials(", "db.auth("],
        rf"""(?!credential)[\w.=]{{4,12}}\({_STRING}, ?(?=["'])""",
        _read_next,
    ),
]
