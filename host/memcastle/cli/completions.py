"""`memcastle completions`, and the answers to its scripts. They only ask memcastle, so they never go out of date."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, get_args

import typer

from memcastle.cli.terminal import COMPLETE, terminal, usage
from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import JobStatus
from memcastle.model.modes import Mode

# In each script, `ASK` stands for the hidden command that lists the candidates.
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
# Whether each flag takes a value.
_GLOBAL_FLAGS = {"--json": False, "--config": True, "--palace": True, "--mode": True, "--help": False}
_PATH_METAVARS = ("FOLDER", "FILE", "ARCHIVE")
_JOBS_OFFERED = 20
_FIXED_VALUES = {
    "--mode": list(get_args(Mode)),
    "--type": ["schedule", "poll", "watch", "webhook"],
    "--status": list(get_args(JobStatus)),
    "completions": list(_SCRIPTS),
}


def completions(shell: Annotated[str, typer.Argument(metavar="(bash | zsh | fish)")]) -> None:
    """Print the script for tab completion in your shell.

    \b
      source <(memcastle completions bash)     in ~/.bashrc; likewise for zsh
      memcastle completions fish | source      in config.fish
    """
    script = _SCRIPTS.get(shell.lower())
    if script is None:
        raise usage(f"there are no completions for {shell}", command="memcastle completions")
    print(script.replace("ASK", COMPLETE))


def candidates(
    build: Callable[[list[str]], Any], commands: list[str], aliases: Mapping[str, str], words: Sequence[str]
) -> list[str]:
    """Return what the last of the words could become. With no candidates, the shell offers files.

    `build` makes the typer command that has the named subcommands.
    """
    *typed, current = words or [""]
    # Bash makes three words of `--flag=value`.
    typed = [word for word in typed if word != "="]
    current = current.removeprefix("=")

    command: Any = None  # The innermost command that has been named so far.
    positionals: list[str] = []
    open_flag = ""  # A flag whose value is the next word.
    for word in typed:
        if open_flag:
            if open_flag in ("--config", "--palace"):  # These decide which names there are to offer.
                terminal.flags[open_flag.removeprefix("--")] = word
            open_flag = ""
        elif word.startswith("-"):
            takes_value = _flags(command).get(word)
            if takes_value:
                open_flag = word
        else:
            if not positionals:
                word = aliases.get(word, word)
                if word in commands:
                    command = build([word])
            subcommands = getattr(command, "commands", {})
            command = subcommands.get(word, command)
            positionals.append(word)

    choices: Iterable[str]
    if open_flag:
        choices = _values_for(open_flag)
    elif current.startswith("-"):
        choices = _flags(command)
    elif not positionals:
        choices = commands
    elif hasattr(command, "commands"):
        choices = command.commands
    else:
        is_first_argument = command is not None and positionals[-1] == command.name
        choices = _values_for(positionals[0]) if is_first_argument and _takes_a_name(command) else []
    return [choice for choice in choices if choice.startswith(current)]


def _takes_a_name(command: Any) -> bool:
    """Return whether the command has a first argument, and one that is not a path."""
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    if not arguments:
        return False
    metavar = (arguments[0].metavar or "").strip("[]")
    return not metavar.startswith(_PATH_METAVARS)


def _flags(command: Any) -> dict[str, bool]:
    """Return the command's flags and the global ones, each with whether it takes a value."""
    flags = {}
    for parameter in getattr(command, "params", []):
        if parameter.param_type_name == "option" and not parameter.hidden:
            for spelling in parameter.opts:
                flags[spelling] = not parameter.is_flag
    return flags | _GLOBAL_FLAGS


def _values_for(flag_or_command: str) -> Iterable[str]:
    """Return the values that a flag, or a command's first argument, could have."""
    try:
        match flag_or_command.removeprefix("--"):
            case "miner":
                return list(terminal.castle.config.automation.miners)
            case "trigger":
                return list(terminal.castle.config.automation.triggers)
            case "mine" | "reconcile" | "source":
                return terminal.castle.sources.names()
            case "wing":
                return [wing.name for wing in terminal.castle.wings.list()]
            case "job":
                return [job.id for job in terminal.castle.jobs.list(limit=_JOBS_OFFERED)]
    except MemcastleError:
        pass  # A broken config or palace only means that there is nothing to offer.
    return _FIXED_VALUES.get(flag_or_command, [])
