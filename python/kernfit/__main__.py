"""`python -m kernfit` becomes the program, so that signals and exit codes are its own."""

import os
import signal
import sys

from ._errors import Error
from ._program import find_program, program_variables, this_python


def main() -> None:
    arguments = sys.argv[1:]
    variables = program_variables()
    active = variables.get("VIRTUAL_ENV") or variables.get("CONDA_PREFIX")
    if arguments[:1] == ["run"]:
        variables = dict(os.environ)
    elif active != sys.prefix:
        # As with `python -m pip`, the environment that is meant is this interpreter's.
        variables["VIRTUAL_ENV"] = this_python()
    # Python ignores these, and an ignored signal stays so across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        program = find_program()
        os.execve(program, [program, *arguments], variables)
    except (Error, OSError) as error:
        print(f"kernfit: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
