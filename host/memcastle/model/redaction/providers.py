"""Secrets that are known by the form that their provider gives them.

Most prefixes and alphabets are those that the rule set of gitleaks lists. Lengths are only lower bounds, since
providers lengthen their tokens, and a text may have been cut off in the middle of one.
"""

import re
from collections.abc import Iterator
from functools import partial

from memcastle.model.redaction.engine import WORD_START, Rule
from memcastle.model.redaction.judging import looks_random
from memcastle.model.redaction.spans import Secret
from memcastle.model.redaction.values import is_cut_at
from memcastle.model.redaction.words import is_words

_MIN_HEAD_CHARS = 6  # After its prefix, of a token that is shorter than it should be.
_SHORT_PREFIX_CHARS = 3  # A prefix of up to this length counts only at the start of a word.
_MASK = "xxxxxx"

_ALNUM = "[A-Za-z0-9]"
_UPPER = "[A-Z0-9]"
_HEX = "[0-9a-fA-F]"
_WORD = "[A-Za-z0-9_-]"
_DOTTED = r"(?:[A-Za-z0-9_=-]|\.(?=[A-Za-z0-9_-]))"
_BASE64 = "[A-Za-z0-9+/=_-]"
_NOT_IN_BASE64 = "(?<![A-Za-z0-9+/]{12}[+/](?=[A-Z]{3}))"

# A format is a kind, its prefixes, the pattern of one character after them, and how many of those a whole token has.
# These prefixes mean nothing else, so whatever follows one is a secret unless it is words.
_DISTINCT = [
    ("1password-token", "ops_eyJ", _BASE64, 40),
    ("age-key", "AGE-SECRET-KEY-1", _UPPER, 40),
    ("api-key", "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or- sk-None- sk-lf-", _WORD, 20),
    ("atlassian-token", "ATATT3 ATCTT3", _BASE64, 40),
    ("aws-key", "AKIA", _UPPER, 16),
    ("aws-key", "bedrock-api-key- ABSKQmVkcm9ja IQoJb3JpZ2lu FwoGZXIvYXdz", _BASE64, 40),
    ("brevo-key", "xkeysib- xsmtpsib-", _WORD, 40),
    ("buildkite-token", "bkua_", _ALNUM, 40),
    ("circleci-token", "CCIPAT_ CCIPRJ_", _WORD, 40),
    ("clojars-token", "CLOJARS_", "[a-z0-9]", 60),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", _ALNUM, 40),
    ("docker-token", "dckr_pat_ dckr_oat_", _WORD, 20),
    ("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", _DOTTED, 40),
    ("duffel-token", "duffel_test_ duffel_live_", _BASE64, 40),
    ("dynatrace-token", "dt0c01.", _DOTTED, 40),
    ("figma-token", "figd_", _WORD, 30),
    ("flutterwave-key", "FLWSECK_TEST- FLWSECK-", _WORD, 12),
    ("fly-token", "fo1_ fm1a_ fm1r_ fm2_", _BASE64, 40),
    ("frameio-token", "fio-u-", _BASE64, 40),
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM, 20),
    ("github-token", "github_pat_", "[A-Za-z0-9_]", 22),
    ("gitlab-token", "glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat-", _DOTTED, 20),
    ("gitlab-token", "GR1348941", _WORD, 20),
    ("google-key", "AIza", _WORD, 30),
    ("google-secret", "GOCSPX-", _WORD, 20),
    ("google-token", "ya29.", _DOTTED, 20),
    ("grafana-token", "glsa_ glc_ eyJrIjoi", _BASE64, 32),
    ("groq-key", "gsk_", _ALNUM, 40),
    ("heroku-key", "HRKU-", _WORD, 30),
    ("langsmith-key", "lsv2_pt_ lsv2_sk_", _WORD, 30),
    ("linear-key", "lin_api_ lin_oauth_", _ALNUM, 32),
    ("netlify-token", "nfp_", _ALNUM, 30),
    ("newrelic-key", "NRAK- NRII- NRJS-", _WORD, 19),
    ("notion-token", "ntn_", _ALNUM, 40),
    ("nvidia-key", "nvapi-", _WORD, 40),
    ("openshift-token", "sha256~", _WORD, 40),
    ("perplexity-key", "pplx-", _ALNUM, 40),
    ("pinecone-key", "pcsk_", _WORD, 40),
    ("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", _DOTTED, 32),
    ("postman-key", "PMAK-", _WORD, 40),
    ("prefect-key", "pnu_", _ALNUM, 36),
    ("pypi-token", "pypi-AgE", _WORD, 40),
    ("readme-key", "rdme_", _ALNUM, 40),
    ("rubygems-key", "rubygems_", _HEX, 48),
    ("sentry-token", "sntrys_ sntryu_", _BASE64, 40),
    ("shippo-token", "shippo_live_ shippo_test_", _ALNUM, 40),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", _ALNUM, 32),
    ("slack-token", "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xoxc- xoxe.xoxb- xoxe.xoxp- xapp-", _WORD, 10),
    ("slack-token", "xoxd-", "[A-Za-z0-9%+/=]", 20),
    ("sonar-token", "squ_ sqp_ sqa_", _ALNUM, 40),
    ("sourcegraph-token", "sgp_", _WORD, 40),
    ("square-token", "sq0atp- sq0csp-", _WORD, 22),
    ("stripe-key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", _ALNUM, 16),
    ("stripe-key", "whsec_", "[A-Za-z0-9+/=]", 24),
    ("supabase-key", "sbp_ sb_secret_", _WORD, 20),
    ("tailscale-key", "tskey-", _WORD, 20),
    ("tavily-key", "tvly-", _WORD, 30),
    ("typeform-token", "tfp_", _DOTTED, 40),
    ("vault-token", "hvs. hvb. hvr.", _WORD, 24),
]
# These prefixes also begin ordinary names, or turn up in base64. What follows must be random, and whole or cut off.
_AMBIGUOUS = [
    ("alibaba-key", "LTAI", _ALNUM, 16),
    ("api-key", "sk-", _ALNUM, 20),
    ("api-key", "sk_ csk-", _ALNUM, 32),
    ("artifactory-token", "AKCp cmVmdGtu", _ALNUM, 50),
    ("aws-key", "ASIA ABIA ACCA", _UPPER, 16),
    ("aws-key", "ABSK", _BASE64, 100),
    ("bitbucket-token", "ATBB", _WORD, 28),
    ("databricks-token", "dapi", "[0-9a-f-]", 32),
    ("easypost-key", "EZAK EZTK", _ALNUM, 54),
    ("facebook-token", "EAAM EAAC EAAG EAAB", _ALNUM, 90),
    ("google-token", "1//0", _WORD, 40),
    ("huggingface-token", "hf_ api_org_", _ALNUM, 30),
    ("mailgun-key", "key-", "[0-9a-z]", 32),
    ("mapbox-token", "sk.eyJ", _DOTTED, 40),
    ("memcastle-token", "mc_", "[0-9a-f]", 64),
    ("neon-key", "napi_", _ALNUM, 48),
    ("neon-key", "npg_", _ALNUM, 12),
    ("notion-token", "secret_", _ALNUM, 40),
    ("npm-token", "npm_", _ALNUM, 36),
    ("posthog-key", "phx_", _ALNUM, 40),
    ("pulumi-token", "pul-", _HEX, 40),
    ("render-key", "rnd_", _ALNUM, 24),
    ("replicate-token", "r8_", _ALNUM, 30),
    ("scalingo-token", "tk-us-", _WORD, 48),
    ("sendgrid-key", "SG.", _DOTTED, 60),
    ("vercel-token", "vcp_ vck_", _ALNUM, 24),
    ("xai-key", "xai-", _ALNUM, 40),
]


def _read_distinct(kind: str, whole_chars: int, match: re.Match[str]) -> Iterator[Secret]:
    body = match["body"]
    if _MASK in body.lower():
        return
    is_whole = len(body) >= whole_chars and not (is_words(body) and re.search("[_.-]", body))
    is_head = is_cut_at(match.string, match.end()) and not (body.islower() and is_words(body)) and "_" not in body
    if is_whole or is_head or looks_random(body):
        yield Secret(*match.span(), kind)


def _read_ambiguous(kind: str, whole_chars: int, match: re.Match[str]) -> Iterator[Secret]:
    body = match["body"]
    is_long_enough = len(body) >= whole_chars or is_cut_at(match.string, match.end())
    is_whole_key_id = len(body) == whole_chars and body.isupper()  # Too short to tell from words.
    if is_long_enough and _MASK not in body.lower() and (is_whole_key_id or looks_random(body)):
        yield Secret(*match.span(), kind)


def _distinct(kind: str, prefixes: str, character: str, whole_chars: int) -> Rule:
    could_end_a_word = len(prefixes.split()[0].rstrip("_.-")) <= _SHORT_PREFIX_CHARS
    start = WORD_START if could_end_a_word else ""
    pattern = start + _prefixed(prefixes, character)
    return Rule(prefixes.split(), pattern, partial(_read_distinct, kind, whole_chars))


def _ambiguous(kind: str, prefixes: str, character: str, whole_chars: int) -> Rule:
    pattern = WORD_START + _NOT_IN_BASE64 + _prefixed(prefixes, character)
    return Rule(prefixes.split(), pattern, partial(_read_ambiguous, kind, whole_chars))


def _prefixed(prefixes: str, character: str) -> str:
    any_prefix = prefixes.replace(".", r"\.").replace(" ", "|")
    return f"(?:{any_prefix})(?P<body>{character}{{{_MIN_HEAD_CHARS},}}+)"


def _read_jwt(match: re.Match[str]) -> Iterator[Secret]:
    """Read a signed or encrypted token. Other JSON in base64 starts alike, but has no further parts."""
    parts = match[0].split(".")
    has_claims = len(parts) > 1 and parts[1].startswith("eyJ")
    if has_claims or parts[0].startswith(("eyJhbGci", "eyJ0eXAi", "eyJraWQi")):
        yield Secret(*match.span(), "jwt")


def _read_with_head(kind: str, head: str, match: re.Match[str]) -> Iterator[Secret]:
    """Read a token whose literal is in its middle. `head` is the pattern of what comes before that, backwards."""
    before = match.string[max(0, match.start() - 40) : match.start()]
    found = re.match(head, before[::-1])
    if found and not is_words(before[len(before) - found.end() :] + match[0]):
        yield Secret(match.start() - found.end(), match.end(), kind)


def _with_head(kind: str, literals: str, pattern: str, head: str = "") -> Rule:
    return Rule(literals.split(), pattern, partial(_read_with_head, kind, head))


_TWILIO_LITERALS = " ".join(f"sk{digit}" for digit in "0123456789abcdef")

RULES = [
    *(_distinct(*format) for format in _DISTINCT),
    *(_ambiguous(*format) for format in _AMBIGUOUS),
    Rule(["eyJ"], rf"{WORD_START}eyJ{_WORD}{{8,}}+(?:\.{{1,2}}{_WORD}++){{0,4}}+", _read_jwt),
    _with_head("1password-key", "a3-", rf"{WORD_START}A3-{_UPPER}{{6}}(?:-{_UPPER}{{5,11}}+){{2,5}}+"),
    _with_head("azure-secret", "7q~ 8q~", r"[78]Q~[\w~.-]{10,}+", r"[\w~.-]{3}(?![A-Za-z0-9])"),
    _with_head("mailchimp-key", "-us1 -us2 -us3 -us4 -us5 -us6 -us7 -us8 -us9", r"-us\d\d?\b", "[0-9a-f]{32}"),
    _with_head("telegram-token", ":aa", rf":AA{_WORD}{{10,}}+", r"\d{8,12}"),
    _with_head("terraform-token", ".atlasv1.", rf"\.atlasv1\.{_BASE64}{{6,}}+", f"{_ALNUM}{{14}}"),
    _with_head("twilio-key", _TWILIO_LITERALS, rf"{WORD_START}SK{_HEX}{{32}}\b"),
]
