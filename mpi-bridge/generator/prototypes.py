"""Reads the function prototypes in MPICH's headers."""

import re
from dataclasses import dataclass
from pathlib import Path

NOTICE = "// Generated from mpi.h, functions.txt and forwarding.txt. Do not edit.\n"
HANDLE_TYPES = (
    "MPI_Comm",
    "MPI_Win",
    "MPI_Group",
    "MPI_Message",
    "MPI_Request",
    "MPI_Session",
    "MPI_File",
)

NEWER_MPI = Path(__file__).resolve().parents[1] / "host/newer_mpi.h"
PROTOTYPE = re.compile(r"^(\w+ (?:\* )?)(P?)(MPIX?_\w+)\(([^()]*)\)", re.MULTILINE)
PARAMETER = re.compile(r"(.*?)(\w+)((?:\[\w*\])*)")


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str
    brackets: str

    @property
    def declaration(self) -> str:
        return f"{self.type} {self.name}{self.brackets}"

    @property
    def base_type(self) -> str:
        return self.type.removeprefix("const ").rstrip(" *")

    @property
    def is_value(self) -> bool:
        return not self.brackets and not self.type.endswith("*")


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: tuple[Parameter, ...]

    @property
    def family(self) -> str:
        """The name that a function shares with its large-count form."""
        return self.name.removesuffix("_c")

    @property
    def member(self) -> str:
        """Its name in C++: Send for MPI_Send, X_Type_iov for MPIX_Type_iov."""
        return self.name.removeprefix("MPI").removeprefix("_")

    @property
    def declarations(self) -> str:
        return ", ".join(each.declaration for each in self.parameters)

    @property
    def arguments(self) -> str:
        return ", ".join(each.name for each in self.parameters)

    @property
    def handles(self) -> list[Parameter]:
        return [each for each in self.parameters if each.base_type in HANDLE_TYPES]


Functions = dict[str, Function]


def parse_parameter(text: str) -> Parameter:
    match = PARAMETER.fullmatch(" ".join(text.split()))
    if match is None:
        raise ValueError(f"cannot read the parameter '{text}'")
    return Parameter(match[1].strip(), match[2], match[3])


def read_prototypes(include_dir: Path) -> Functions:
    names = ("mpio.h", "mpi.h", "mpi_proto.h")
    return read_headers([NEWER_MPI, *(include_dir / name for name in names)])


def missing_from_mpi_3(functions: Functions, mpich_source: Path) -> Functions:
    """What MPI 4 has added, but for its tool interface."""
    names = ("src/include/mpi_proto.h", "src/mpi/romio/include/mpio.h.in")
    return {
        name: function
        for name, function in read_headers([mpich_source / each for each in names]).items()
        if name not in functions
        and not name.startswith(("MPIX_", "MPI_T_"))
        and not name.endswith(("_c2f", "_f2c"))  # macros
    }


def read_headers(headers: list[Path]) -> Functions:
    text = "".join(each.read_text() for each in headers if each.exists())
    functions = {}
    found = PROTOTYPE.findall(text)
    # MPICH 4.0 names the parameters of its file functions only in the form without the P.
    named = {name: listed for _, profiling, name, listed in found if not profiling}
    for result, name in ((result, name) for result, profiling, name, _ in found if profiling):
        listed = named.get(name) or next(each[3] for each in found if each[2] == name)
        if name.startswith("MPI_Info_") and result.strip() != "int" and f"#define {name}(" in text:
            continue  # a macro, whose prototype in mpio.h is never compiled
        if "..." not in listed and name != "MPI_DUP_FN":
            texts = [] if listed.strip() == "void" else listed.split(",")
            functions[name] = Function(name, result.strip(), tuple(map(parse_parameter, texts)))
    return functions
