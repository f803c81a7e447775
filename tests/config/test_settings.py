import pytest

from memcastle.config.load import load_config
from memcastle.config.project import ProjectScope, find_project
from memcastle_registry.errors import PackageError
from memcastle_registry.manifest import parse_manifest
from support.home import MANIFEST, fails

CLEAN = "# é\n[mining]\nchunk_chars = 900\n"


def load(home, content=None, **variables):
    if content is not None:
        home.write({"config.toml": content}, ".config/memcastle")
    return load_config(environ=home.environ | variables)


def test_flags_beat_variables_which_beat_the_file(home):
    content = '[palace]\npath = "~/file"\n[mining]\nchunk_chars = 900\nredact = false\nlater = 1'
    config = load(home, content, MEMCASTLE_MINING_CHUNK_CHARS="700")
    assert (config.settings.mining.chunk_chars, config.settings.mining.redact) == (700, False)
    assert config.palace_path == home.path / "file"
    environ = home.environ | {"MEMCASTLE_PALACE_PATH": "/variable"}
    assert str(load_config(environ=environ).palace_path) == "/variable"
    assert load_config(palace=home.path / "flag", environ=environ).palace_path == home.path / "flag"


def test_a_relative_xdg_folder_is_ignored(home):
    assert load(home, XDG_DATA_HOME="relative").palace_path == home.palace


@pytest.mark.parametrize(
    "saved", [CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r")]
)
def test_a_file_reads_the_same_however_it_was_saved(home, saved):
    assert load(home, saved).settings.mining.chunk_chars == 900


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("[mining]\n\nchunk_chars = = 3", "config.toml:3: "),
        ("[palace]\n[mining]\nredact = true\nchunk_chars = 5", "config.toml:4: mining.chunk_chars: must be greater"),
        ('\n[palace]\npath = "here"', "config.toml:3: palace.path: must be an absolute path"),
        ('[endpoints]\ngithub = "http://ghe.example"', "config.toml:2: endpoints.github: must use https"),
        ("mining = 3", "config.toml:1: mining: must be a table"),
        (b"\n# caf\xe9", "config.toml:2: the file is not saved as UTF-8"),
    ],
)
def test_a_broken_file_is_named_with_its_line(home, content, said):
    with fails("config::invalid", said):
        load(home, content)


def test_a_malformed_variable_is_named(home):
    with fails("config::invalid", "MEMCASTLE_MINING_REDACT: "):
        load(home, MEMCASTLE_MINING_REDACT="maybe")


def test_a_file_that_was_asked_for_must_exist(home):
    with fails("config::invalid", "no such file"):
        load(home, MEMCASTLE_CONFIG=str(home.path / "missing.toml"))


def test_the_nearest_project_file_decides_alone(home):
    outer = '[project]\nname = "outer"\n[memcastle]\nroom = "log"'
    root = home.write({".config/memcastle.toml": outer, "a/.config/memcastle.toml": '[memcastle]\nwing = "w"'})
    assert find_project(root / "b/c", home.path) == ProjectScope("outer", "outer", "log")
    assert find_project(root / "a/c", home.path) == ProjectScope("a", "w", None)


def test_the_search_for_a_project_stops_at_a_repository_and_at_home(home):
    home.write({".config/memcastle.toml": '[project]\nname = "home"'}, ".")
    root = home.write({".config/memcastle.toml": '[project]\nname = "outer"', "inner/.git": "gitdir: x"})
    assert find_project(root / "inner/src", home.path) == ProjectScope("inner")
    assert find_project(home.path / "loose", home.path) == ProjectScope("loose")


@pytest.mark.parametrize(
    ("addition", "said"),
    [
        ("[permissions]\nnetwrok = true", ":9: permissions.netwrok: is not a known key"),
        ("[permissions]\nnetwork = true", "name the origins"),
        ('[permissions]\nenv = ["MY_API_KEY"]', "must not name a secret"),
        ('[permissions]\nprocess = ["/bin/sh"]', "without a path"),
        ('[permissions.filesystem]\nread = ["~/../other"]', "without `..`"),
        ('[permissions.http]\nhosts = ["*.com"]', "host name"),
        ('[permissions.http]\nbase_url = "https://me:pw@example.com"', "user name"),
    ],
)
def test_a_manifest_that_asks_wrongly_is_refused(addition, said):
    with pytest.raises(PackageError, match=said):
        parse_manifest((MANIFEST.format(name="a", version="1.0.0") + addition).encode())
