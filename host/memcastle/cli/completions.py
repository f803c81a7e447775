"""`memcastle completions`. The scripts only ask memcastle, so they never go out of date."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, get_args

import typer

from memcastle.cli.terminal import COMPLETE, terminal, usage
from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import JobStatus
from memcastle.model.modes import Mode

_SCRIPTS = {
    "bash": """\
_memcastle() {
    local line
    COMPREPLY=()
    while IFS= read -r line; do
        [[ -n $line ]] && printf -v line %q "$line" && COMPREPLY+=("$line")
    done < <(memcastle ASK "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    return 0
}
complete -o default -F _memcastle memcastle""",
    "zsh": """\
#compdef memcastle
_memcastle() {
    local -a found
    found=(${(f)"$(memcastle ASK "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _memcastle ]]; then _memcastle "$@"; else compdef _memcastle memcastle; fi""",
    "fish": """\
function __memcastle_complete
    set -l current (commandline -ct)
    set -l found (memcastle ASK (commandline -opc)[2..] "$current" 2>/dev/null | string match -v '')
    if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$current"; end
end
complete -c memcastle -f -a '(__memcastle_complete)'""",
}
_GLOBAL_FLAGS = {"--json": False, "--config": True, "--palace": True, "--mode": True, "--help": False}
_PATHS = ("FOLDER", "FILE", "ARCHIVE")
_VALUES = {
    "--mode": [*get_args(Mode)],
    "--type": ["schedule", "poll", "watch", "webhook"],
    "--status": [*get_args(JobStatus)],
    "completions": [*_SCRIPTS],
}


def completions(shell: Annotated[str, typer.Argument(metavar="(bash | zsh | fish)")]) -> None:
    """Print the script for tab completion in your shell.

    \b
      source <(memcastle completions bash)     in ~/.bashrc; likewise for zsh
      memcastle completions fish | source      in config.fish
    """
    if shell.lower() not in _SCRIPTS:
        raise usage(f"there are no completions for {shell}", command="memcastle completions")
    print(_SCRIPTS[shell.lower()].replace("ASK", COMPLETE))


def candidates(
    build: Callable[[list[str]], Any], commands: list[str], aliases: Mapping[str, str], words: Sequence[str]
) -> list[str]:
    """What the last word could become. With none, the shell offers files."""
    *typed, current = words or [""]
    # Bash makes three words of `--flag=value`.
    typed, current = [word for word in typed if word != "="], current.removeprefix("=")
    command: Any = None
    path, flag = list[str](), ""
    for word in typed:
        if flag in ("--config", "--palace"):
            terminal.flags[flag.removeprefix("--")] = word
        if flag or word.startswith("-"):
            flag = word if not flag and _flags(command).get(word) else ""
            continue
        if not path and (word := aliases.get(word, word)) in commands:
            command = build([word])
        command = getattr(command, "commands", {}).get(word, command)
        path.append(word)
    choices: Iterable[str]
    if flag:
        choices = _names(flag)
    elif current.startswith("-"):
        choices = _flags(command)
    elif not path:
        choices = commands
    elif hasattr(command, "commands"):
        choices = command.commands
    else:
        is_first_argument = command is not None and path[-1] == command.name
        choices = _names(path[0]) if is_first_argument and _takes_a_name(command) else []
    return [each for each in choices if each.startswith(current)]


def _takes_a_name(command: Any) -> bool:
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    return bool(arguments) and not (arguments[0].metavar or "").strip("[]").startswith(_PATHS)


def _flags(command: Any) -> dict[str, bool]:
    """Whether each takes a value."""
    options = [each for each in getattr(command, "params", []) if each.param_type_name == "option" and not each.hidden]
    return {name: not each.is_flag for each in options for name in each.opts} | _GLOBAL_FLAGS


def _names(of: str) -> Iterable[str]:
    try:
        match of.removeprefix("--"):
            case "miner" | "trigger" as kind:
                return [*getattr(terminal.castle.config.automation, f"{kind}s")]
            case "mine" | "reconcile" | "source":
                return terminal.castle.sources.names()
            case "wing":
                return [each.name for each in terminal.castle.wings.list()]
            case "job":
                return [each.id for each in terminal.castle.jobs.list(limit=20)]
    except MemcastleError:
        pass
    return _VALUES.get(of, [])
