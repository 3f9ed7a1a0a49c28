"""Weft's compiler wrappers. The first argument names the one to be."""

import os
import signal
import subprocess
import sys

import queries
from arguments import Arguments, UsageError
from command import Command
from installation import Installation


def _link_ranks(command: Command) -> int:
    """gdb reads an exported variable from the first image that has it, whichever rank is selected.
    So the table that debuggers read, and no other, is made to export nothing."""
    status = subprocess.call(command.words(), close_fds=False)
    site, output = command.site, command.given.output
    objcopy = site.tool("llvm-objcopy") or site.tool("objcopy")
    if status == 0 and objcopy and output and os.path.isfile(output):
        status = subprocess.call([objcopy, "--wildcard", "--localize-symbol=*", "--", output])
    return status if status >= 0 else 128 - status


def main(wrapper: str, words: list[str]) -> int:
    site = Installation(wrapper)
    if not os.access(site.compiler, os.X_OK):
        raise UsageError(
            f"{site.compiler} is missing. Make a toolchain with: micromamba create"
            f" --prefix {site.prefix}/toolchain --file {site.prefix}/share/weft/environment.yml"
        )
    command = Command(site, Arguments(words))
    if command.given.query:
        sys.stdout.buffer.write(os.fsencode(queries.answer(command) + "\n"))
        return 0
    if command.makes_ranks:
        return _link_ranks(command)
    words = command.words()
    return os.execv(words[0], words)


if __name__ == "__main__":
    # Python's own handling would be inherited by the compiler, or print a traceback.
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        sys.exit(main(sys.argv[1], sys.argv[2:]))
    except (UsageError, OSError) as problem:
        sys.exit(f"{sys.argv[1]}: {problem}")
