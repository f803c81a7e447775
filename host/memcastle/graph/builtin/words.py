"""Tell ordinary English words, which people also capitalise, from the words of names."""

import re
from functools import lru_cache
from importlib.resources import files


def word_set(words: str) -> frozenset[str]:
    """Return the words of a text, as a set."""
    return frozenset(words.split())


LINKING_WORDS = word_set(
    """
    about across after again against ago along already also although and anyway around as at because before besides
    between both but by currently daily during earlier especially every everywhere finally for from here however in
    inside instead into last lately later meanwhile mostly near now nowadays of on only or over recently since so still
    then there these this though through to today together too under unlike via where whereas which while who with
    within without yesterday yet
    """
)
"""Words that link the parts of a sentence, or say when. A noun phrase has ended where one follows."""

CALENDAR_WORDS = word_set(
    """
    monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec christmas easter halloween thanksgiving xmas
    """
)

FUNCTION_WORDS = LINKING_WORDS | word_set(
    """
    a actually agreed ah all am an another any anybody anyone anything apparently are ask aw aww awesome be been bye can
    cheers congrats congratulations cool could dear did do does each either even everybody everyone everything had haha
    has have he hello her hers hey hi him his hmm how i if is it its just let maybe me mine much must my neither no
    nobody none nope nor not nothing oh ok okay once oops our ours perhaps please several she should some somebody
    someone something sorry such sure thank thanks that the their theirs them they those tomorrow unless until us was we
    well were what whatever when whenever whether whoa whoever whose why woah would wow yay yeah yep yes yo you your yup
    """
)
"""Words that are no part of a name, even if they have a capital and stand right before one."""

DESIGNATORS = word_set(
    """
    Academy Airport Association Avenue Bank Bay Beach Canyon City Coast College Corp Corporation County Foundation GmbH
    Hospital Inc Institute Island Islands Kingdom Labs Lake Ltd Mountains Museum Park Republic River Road Square
    States Street University Valley Zealand
    """
)
"""Words that make a name of ordinary ones, as in `Grand Canyon`."""

_TECHNOLOGY = """
    Airflow Alpine Android Angular Ansible Apache Arch Astro AWS Azure Babel Bash Bazel Bitbucket Bun C# C++ Cargo
    CentOS Chrome Chromium CircleCI ClickHouse Clojure Cloudflare CMake Codeberg Conda Confluence Dart Debian Deno
    DigitalOcean Discord Django Docker Dropbox DynamoDB Elasticsearch Electron Elixir Emacs Erlang ESLint Excel FastAPI
    Fedora Figma Firebase Firefox Flask Flutter FreeBSD GCC GCP Git GitHub GitLab Gmail Go Gradle Grafana GraphQL
    Haskell Helm Heroku Homebrew Hugo Java JavaScript Jekyll Jenkins Jest Jira Kafka Kotlin Kubernetes
    Laravel Linear Linux LLVM Lua Mac MariaDB Markdown Mastodon Maven MongoDB MySQL Neovim Netlify Next.js Nginx
    Nix NixOS Node Node.js Notion NumPy Obsidian OpenAI OpenCode OpenSSL Perl PHP Podman Poetry Postgres PostgreSQL
    PowerPoint PowerShell Prometheus PyPI Python PyTorch RabbitMQ Rails React Redis Ruff Rust S3 Safari Scala Sentry
    Slack Snowflake Spark SQLite Supabase Svelte Swift Tailwind TensorFlow Terraform TypeScript Ubuntu Unix Vault
    Celery Cython Fastify Gunicorn Jinja Mypy Npm OpenTelemetry Pandas Pip Pnpm Pydantic Pytest
    SciPy Sphinx SQLAlchemy Tox Vitest
    Vercel Vim Vite Vue WebAssembly Webpack WhatsApp Windows WordPress WSL Xcode Yarn YouTube Zig Zsh
"""
LOWER_CASE_FIRST = word_set("eBay gRPC iCloud iOS iPad iPhone jQuery macOS")
TECHNOLOGIES = word_set(_TECHNOLOGY) | LOWER_CASE_FIRST | {"GitHub Actions", "VS Code", "Visual Studio Code"}
"""Well-known software. Each is a name even if it looks like a word or like code, and none is a person or a place."""

_COMMON = word_set(files(__package__).joinpath("common_words.txt").read_text(encoding="utf-8"))
_ORDINARY = _COMMON | FUNCTION_WORDS | CALENDAR_WORDS
_DERIVED = re.compile(
    r"[a-z]{4,}(?:ments?|ness|[ai]ble|ity|ities|ings?|[^e]ed|ally|ively|ous|ful|less|izers?|[st]ive|ics|logy|ism"
    r"|ions?|[ae]nc[ey]|ships?|[st]ures?|[at]ory|ical|graphs?|ators?)"
)
_PREFIXED = re.compile(r"(?:auto|de|dis|mis|multi|non|pre|re|sub|un)([a-z]{4,20})")
_DOUBLED_BEFORE_ENDING = re.compile(r"([a-z]{2,20}([a-z]))\2(?:ed|ers?|ings?)")
_ENDINGS = (
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ed", ""),
    ("ed", "e"),
    ("ing", ""),
    ("ing", "e"),
    ("ings", ""),
    ("ly", ""),
    ("er", ""),
    ("er", "e"),
    ("ers", ""),
    ("ers", "e"),
)
_MIN_STEM_CHARS = 3


@lru_cache(maxsize=4096)
def is_ordinary(word: str) -> bool:
    """Return whether a word, in any letter case, is a listed word, a form of one, or ends as no name does."""
    word = word.lower()
    if word in _ORDINARY or _DERIVED.fullmatch(word):
        return True
    prefixed = _PREFIXED.fullmatch(word)
    if prefixed and is_ordinary(prefixed[1]):
        return True
    stems = [word.removesuffix(ending) + restored for ending, restored in _ENDINGS if word.endswith(ending)]
    doubled = _DOUBLED_BEFORE_ENDING.fullmatch(word)
    if doubled:
        stems.append(doubled[1])
    return any(len(stem) >= _MIN_STEM_CHARS and stem in _ORDINARY for stem in stems)
