"""Writes the completions for bash, zsh and fish.

All three know what the help does not say: that options without a command are those of `check`,
that `run` is followed by a command line, and that `help` takes a cause.
"""

import re
from shlex import quote
from string import Template
from typing import List

from help_text import Argument, Command, Help


class _Script(Template):
    delimiter = "@@"


def _with_causes(stated: Help) -> List[Command]:
    causes = Argument([], "CAUSE", [name for name, _ in stated.causes], False, "")
    return [
        command._replace(positionals=[causes]) if command.name == "help" else command
        for command in stated.commands
    ]


def _bare_options(stated: Help) -> List[Argument]:
    check = next(command for command in stated.commands if command.name == "check")
    taken = [option.flags for option in check.options]
    return check.options + [each for each in stated.main.options if each.flags not in taken]


def _flags(options: List[Argument]) -> List[str]:
    return [flag for option in options for flag in option.flags]


_BASH = _Script(r"""# Completion of kernfit for bash. It does not need bash-completion.

# Sets `offer` to the words that can be the value of an option of a command, or to /files.
# The option "" is the command's own argument, and "-" asks for its options.
# Fails for an option that takes no value.
_kernfit_offer() {
  case "$1 $2" in
@@cases
    *) offer= && return 1 ;;
  esac
}

_kernfit() {
  local word=$2 command=${COMP_WORDS[1]} option= offer i=2
  [[ $command == -* ]] && command=check i=1
  for (( ; i < COMP_CWORD; ++i)); do
    if [[ $option ]]; then
      [[ ${COMP_WORDS[i]} == = ]] || option=
    elif [[ ${COMP_WORDS[i]} == -?* ]] && _kernfit_offer "$command" "${COMP_WORDS[i]}"; then
      option=${COMP_WORDS[i]}
    elif [[ $command == run && ${COMP_WORDS[i]} != -[!-]* && ${COMP_WORDS[i]} != --?* ]]; then
      [[ ${COMP_WORDS[i]} == -- ]] && ((++i))
      break
    fi
  done

  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    offer=@@commands
    [[ $word == -* ]] && offer=@@bare_options
  elif [[ $command == run && ! $option ]] && [[ $word != -* || $i -lt $COMP_CWORD ]]; then
    if declare -F _command_offset >/dev/null; then
      _command_offset "$i"
      return
    elif ((i == COMP_CWORD)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$word")
      return
    fi
    offer=/files
  elif [[ ! $option && $word == -* ]]; then
    _kernfit_offer "$command" -
  else
    _kernfit_offer "$command" "$option"
  fi

  if [[ $offer == /files ]]; then
    compopt -o default
  else
    mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$word")
  fi
}

complete -F _kernfit kernfit
""")


def _bash_case(command: Command, option: str, offer: str) -> str:
    return f"    {quote(f'{command.name} {option}')}) offer={quote(offer)} ;;"


def bash(stated: Help) -> str:
    cases = []
    for command in _with_causes(stated):
        cases.append(_bash_case(command, "-", " ".join(_flags(command.options))))
        for each in command.positionals + [option for option in command.options if option.value]:
            offer = "/files" if each.is_path else " ".join(each.choices)
            cases += [_bash_case(command, flag, offer) for flag in each.flags or [""]]
    return _BASH.substitute(
        cases="\n".join(cases),
        commands=quote(" ".join(command.name for command in stated.commands)),
        bare_options=quote(" ".join(_flags(_bare_options(stated)))),
    )


_ZSH = _Script(r"""#compdef kernfit

local command=$words[2]
local -a choices=(
  @@commands
)

if [[ $command == -* ]]; then
  command=
elif (( CURRENT == 2 )); then
  _describe command choices
  return
else
  shift words
  (( CURRENT-- ))
fi

case $command in
@@cases
esac
""")


def _zsh_value(argument: Argument) -> str:
    listed = f"({' '.join(argument.choices)})" if argument.choices else " "
    return f":{argument.value}:{'_files' if argument.is_path else listed}"


def _zsh_case(name: str, options: List[Argument], positionals: List[Argument]) -> str:
    specs = []
    for option in options:
        description = re.sub(r"([\[\]\\:])", r"\\\1", option.description)
        equals, value = ("=", _zsh_value(option)) if option.value else ("", "")
        specs += [f"*{flag}{equals}[{description}]{value}" for flag in option.flags]
    specs += ["*" + _zsh_value(each) for each in positionals[:1]]
    start = "_arguments -S"
    if name == "run":
        start += " -A '-*'"
        specs.append("*:: :_normal")
    return f"  {quote(name)}) " + " \\\n    ".join([start, *map(quote, specs)]) + " ;;"


def zsh(stated: Help) -> str:
    cases = [_zsh_case(each.name, each.options, each.positionals) for each in _with_causes(stated)]
    check = next(command for command in stated.commands if command.name == "check")
    cases.append(_zsh_case("", _bare_options(stated), check.positionals))
    return _ZSH.substitute(
        commands="\n  ".join(quote(f"{each.name}:{each.description}") for each in stated.commands),
        cases="\n".join(cases),
    )


_FISH = _Script(r"""# Completion of kernfit for fish.

# The command "-" stands for none, or only options.
function __kernfit_is
    set -l command (commandline -opc)[2] -
    string match -q -- '-*' $command[1]; and set command -
    test $command[1] = $argv[1]
end

# Prints what has been typed after the options of `run`. Fails while they go on.
function __kernfit_after_run
    set -l words (commandline -opc)[3..]
    while string match -qr -- '^-(?!-$)' "$words[1]"
        contains -- $words[1] @@valued; and set -e words[1]
        set -e words[1]
    end
    set -q words[1]; or return 1
    test $words[1] = --; and set -e words[1]
    for word in $words
        string escape -- $word
    end
    return 0
end

function __kernfit_command_line
    set -l words (__kernfit_after_run) (commandline -ct)
    contains -- (commandline -opc)[-1] @@valued; or complete --do-complete="$words"
end

complete -c kernfit -f
complete -c kernfit -n '__kernfit_is run' -a '(__kernfit_command_line)'
@@lines
""")


def _fish_quote(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def _fish_line(name: str, argument: Argument) -> str:
    condition = f"__kernfit_is {name}"
    if name == "run":
        condition += "; and not __kernfit_after_run >/dev/null"
    words = [f"complete -c kernfit -n '{condition}'"]
    words += [f"-l {flag[2:]}" if flag[1] == "-" else f"-s {flag[1:]}" for flag in argument.flags]
    if argument.flags:
        words += ["-d", _fish_quote(argument.description)] + (["-r"] if argument.value else [])
    words.append("-F" if argument.is_path else "-f")
    if argument.choices:
        words += ["-a", _fish_quote(" ".join(argument.choices))]
    return " ".join(words)


def fish(stated: Help) -> str:
    is_first = "complete -c kernfit -n 'test (count (commandline -opc)) = 1'"
    lines = [_fish_line("-", option) for option in _bare_options(stated)]
    for command in _with_causes(stated):
        lines.append(f"{is_first} -a {command.name} -d {_fish_quote(command.description)}")
        lines += [_fish_line(command.name, each) for each in command.positionals + command.options]
    run = next(command for command in stated.commands if command.name == "run")
    valued = _flags([option for option in run.options if option.value])
    return _FISH.substitute(valued=" ".join(valued), lines="\n".join(lines))
