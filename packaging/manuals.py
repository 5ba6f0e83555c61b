"""The man page and the completions, by their places below a prefix."""

from pathlib import Path

import completions
from help_text import read_help
from man_page import man_page
from project import Member, Members


def generate(program: Path) -> Members:
    stated = read_help(program)
    texts = {
        "share/man/man1/kernfit.1": man_page(stated),
        "share/bash-completion/completions/kernfit": completions.bash(stated),
        "share/zsh/site-functions/_kernfit": completions.zsh(stated),
        "share/fish/vendor_completions.d/kernfit.fish": completions.fish(stated),
    }
    return {name: Member(text.encode()) for name, text in texts.items()}
