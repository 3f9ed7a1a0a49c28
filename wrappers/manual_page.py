"""Writes a command's manual page from its --help: manual_page.py VERSION PAGE COMMAND..."""

import re
import subprocess
import sys
from pathlib import Path

ENDING = """\
.SH SEE ALSO
.BR weftcc (1),
.BR weftexec (1),
.BR weftrun (1),
.BR weft-info (1),
and the manual in
.IR share/doc/weft .
"""


def escape(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def paragraph(text: str) -> str:
    lines = text.splitlines()
    if re.match(r" +\S.*  \S", lines[0]):
        entries = (re.split(r"\s{2,}", line.strip(), maxsplit=1) for line in lines)
        return "".join(
            f".TP\n\\fB{escape(entry[0])}\\fR\n{escape(entry[1])}\n"
            if len(entry) == 2
            else f"{escape(entry[0])}\n"
            for entry in entries
        )
    body = "".join(f"{escape(line)}\n" for line in lines)
    return f".PP\n.nf\n{body}.fi\n" if "\n  " in text else f".PP\n{body}"


def page(name: str, version: str, help_text: str) -> str:
    usage, *paragraphs = help_text.strip().split("\n\n")
    summary = re.split(r"[.,](?:\s|$)", " ".join(paragraphs[0].split()))[0]
    synopsis = "\n.br\n".join(escape(x.strip()) for x in usage.removeprefix("usage:").splitlines())
    return (
        f'.TH {name.upper()} 1 "" "Weft {version}" "User Commands"\n'
        f".SH NAME\n{name} \\- {escape(summary[0].lower() + summary[1:])}\n"
        f".SH SYNOPSIS\n{synopsis}\n"
        f".SH DESCRIPTION\n{''.join(map(paragraph, paragraphs))}{ENDING}"
    )


if __name__ == "__main__":
    output = Path(sys.argv[2])
    text = subprocess.check_output([*sys.argv[3:], "--help"], encoding="utf-8")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page(output.stem, sys.argv[1], text), encoding="utf-8")
