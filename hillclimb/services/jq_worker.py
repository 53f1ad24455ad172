"""The process in which a jq program runs. `hillclimb.services.jq` starts it as a script.

It reads a line of settings and then one JSON input a line, and answers each input with a line that lists
its outputs. When jq objects, it prints jq's message to stderr and exits with one of the statuses below.
"""

import contextlib
import json
import os
import resource
import sys

DOES_NOT_COMPILE = 10
FAILED = 11

# jq accepts `import` and `include` only at the very start of a program, so anything in front rules them out.
# This is one line, which `hillclimb.services.jq` takes off the line numbers in jq's messages.
_PRELUDE = (
    'def modulemeta: error("modules are not available"); def halt_error: error; def halt_error(_): error; '
    "def env: {}; {} as $ENV |\n"
)


def _limit(kind: int, most: int) -> None:
    # Refused where a lower limit is already in force, and for memory on macOS.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(kind, (most, most))


def main() -> int:
    settings = json.loads(sys.stdin.buffer.readline())
    _limit(resource.RLIMIT_AS, settings["memory"])
    _limit(resource.RLIMIT_FSIZE, settings["output"])
    _limit(resource.RLIMIT_CPU, settings["seconds"])  # holds even if the parent is killed
    _limit(resource.RLIMIT_CORE, 0)
    os.environ["HOME"] = os.devnull  # or jq would find the user's home and load ~/.jq
    sys.path.append(settings["library"])
    import jq

    try:
        jq.compile(_PRELUDE + settings["program"])  # unwrapped first, so that errors point at the user's own text
        # The binding turns numbers into floats, while `tojson` keeps every digit.
        program = jq.compile(f"{_PRELUDE}({settings['program']}\n) | tojson")
    except ValueError as error:
        print(error, file=sys.stderr)
        return DOES_NOT_COMPILE
    for line in sys.stdin.buffer:
        try:
            outputs = program.input_text(line.decode()).all()
        except ValueError as error:
            print(error, file=sys.stderr)
            return FAILED
        sys.stdout.buffer.write(f"[{','.join(outputs)}]\n".encode())
        sys.stdout.buffer.flush()  # the number of whole lines tells the parent which input was fatal
    return 0


if __name__ == "__main__":
    sys.exit(main())
