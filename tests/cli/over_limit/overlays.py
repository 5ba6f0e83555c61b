"""The tables of --data."""

from over_limit import case


def overlay(folder, name, text):
    (folder / name).write_text(text)
    return ["help", "--data", folder]


def signatures(folder, templates):
    rows = (f"[[signature]]\ntext = ['{each}']\nmeans = 'no-driver'\n" for each in templates)
    return overlay(folder, "signatures_cuda.toml", "".join(rows))


@case("gpus.toml: too large: the tables have over 8 MiB")
def size(folder):
    return overlay(folder, "gpus.toml", "#" * ((8 << 20) + 1))


@case("too large: over 100 tables")
def files(folder):
    for number in range(100):
        overlay(folder, f"{number}.toml", "")
    return overlay(folder, "gpus.toml", "")


@case("gpus.toml:20001: the tables are too large: over 20000 rows")
def rows(folder):
    return overlay(folder, "gpus.toml", "[[gpu]]\n" * 20001)


@case("gpus.toml:100001: too large: over 100000 keys and rows")
def keys(folder):
    return overlay(folder, "gpus.toml", "".join(f"[[a{n}]]\n" for n in range(100001)))


@case("gpus.toml:1: nested too deeply: over 8 levels")
def nested_lists(folder):
    return overlay(folder, "gpus.toml", "gpu = " + "[" * 100000)


@case("gpus.toml:1: over 1000 dots outside quotes")
def nested_keys(folder):
    return overlay(folder, "gpus.toml", "a" + ".a" * 1000000 + " = 1")


@case("gpus.toml:1: name is too long: over 2000 bytes")
def text(folder):
    return overlay(folder, "gpus.toml", f"[[gpu]]\nname = '{'x' * 2001}'")


@case("gpus.toml:1: pci is too long: over 500 items", is_large=True)
def items(folder):
    return overlay(folder, "gpus.toml", f"[[gpu]]\npci = [{'1,' * 4000000}]")


@case("signatures_cuda.toml:1: the tables are too large: over 500 choices in one template")
def choices(folder):
    return signatures(folder, ["<a|b>" * 399])


@case(r"signatures_cuda.toml:\d+: the tables are too large: over 20000 templates")
def templates(folder):
    return signatures(folder, [f"error {number} " + "<a|b>" * 8 for number in range(80)])


@case("signatures_cuda.toml:1: text has over 20 placeholders and gaps")
def gaps(folder):
    return signatures(folder, ["a ... " * 21])


@case("log_facts.toml:1: regex is too large")
def regex(folder):
    return overlay(
        folder, "log_facts.toml", f"[[placeholder]]\nnames=['a']\nregex='{'x{999}' * 6}'"
    )


@case(r"log_facts.toml:\d+: the tables are too large: over 500 placeholders")
def placeholders(folder):
    lines = (f"[[placeholder]]\nnames = ['p{number}']\nregex = 'x'\n" for number in range(501))
    return overlay(folder, "log_facts.toml", "".join(lines))
