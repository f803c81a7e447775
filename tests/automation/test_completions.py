import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Each completes the words of a line, given as its arguments, and prints what it is offered.
DRIVERS = {
    "bash": """source <(memcastle completions bash)
        COMP_WORDS=(memcastle "$@"); COMP_CWORD=$#
        $(complete -p memcastle | cut -d' ' -f5); printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """compdef() { completer=$1 }; compadd() { print -rl -- ${(P)2} }
        source <(memcastle completions zsh)
        words=(memcastle "$@"); CURRENT=$#words; $completer""",
    "fish": 'memcastle completions fish | source; complete -C "memcastle $argv"',
}


@pytest.fixture
def complete(home):
    def offered(shell, line):
        if not shutil.which(shell):
            pytest.skip(f"{shell} is not installed")
        start = {"bash": ["bash"], "zsh": ["zsh"], "fish": ["--"]}[shell]
        ran = subprocess.run(
            [shell, "-c", DRIVERS[shell], *start, *line.split(" ")],
            env=home.environ | {"PATH": f"{Path(sys.executable).parent}:{home.environ['PATH']}"},
            cwd=home.path,
            capture_output=True,
            text=True,
            check=True,
        )
        return sorted(filter(None, ran.stdout.splitlines()))

    return offered


@pytest.mark.parametrize("shell", DRIVERS)
def test_each_shell_completes_commands_and_saved_names(complete, notes, shell):
    assert complete(shell, "min") == ["mine", "miner"]
    assert complete(shell, "miner run ") == ["notes"]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("--json triggers di", ["disable"]),
        ("miner set x --allow", ["--allow-broaden"]),
        ("trigger set x --type = w", ["watch", "webhook"]),
        ("trigger set x --miner ", ["notes"]),
        ("--config other.toml miner get ", ["elsewhere"]),
        ("wing show ", [r"my\ \$wing"]),
        ("miner list ", []),
        ("source build ", []),
        ("--config missing.toml miner get ", []),
    ],
)
def test_bash_is_offered_only_what_fits(home, complete, notes, line, offered):
    home.write({"other.toml": '[[miners]]\nname = "elsewhere"\nsource = "pi"'}, ".")
    home.castle.note("text", wing="my $wing", room="notes")
    assert complete("bash", line) == offered


def test_another_shell_is_refused(home):
    assert home.error("completions", "powershell")["code"] == "cli::usage"
