"""The generated part of the host layer: MPICH's functions, and how calls are passed on to them."""

from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path

from prototypes import NOTICE, Function, Functions, Parameter


class Trait(Enum):
    LOCAL = "local"
    REENTERS = "reenters"
    SERIALIZED = "serialized"
    REDUCES_LATER = "reduces-later"
    FREES_REQUESTS = "frees-requests"
    OWN = "own"


class Forwarding:
    """What host/forwarding.txt says."""

    def __init__(self, path: Path) -> None:
        lines = (line.partition("#")[0].split() for line in path.read_text().splitlines())
        self.rules = [(words[0], set(map(Trait, words[1:]))) for words in lines if words]

    def traits(self, function: Function) -> set[Trait]:
        found: set[Trait] = set()
        for pattern, traits in self.rules:
            if fnmatchcase(function.family, pattern):
                found |= traits
        if function.name != function.family:
            found.discard(Trait.OWN)
        return found


def datatype_mask(function: Function) -> int:
    """A bit for each argument that MPICH takes as a datatype."""
    if function.name in ("MPI_Type_c2f", "MPI_Type_toint"):  # they only copy the value
        return 0
    return sum(
        1 << index
        for index, each in enumerate(function.parameters)
        if each.type == "MPI_Datatype" and each.is_value
    )


def native_argument(function: Function, parameter: Parameter) -> str:
    """The argument as MPICH must see it, if it is an array of datatypes that MPICH reads."""
    name = parameter.name
    if name == "array_of_types":
        return f"NativeTypes({name}, count).data()"
    if name not in ("sendtypes", "recvtypes"):
        return name
    peers = "All"
    if "neighbor" in function.name.lower():
        peers = "Destinations" if name == "sendtypes" else "Sources"
    types = f"NativeTypes({name}, comm, NativeTypes::Peers::{peers}).data()"
    return f"(sendbuf == MPI_IN_PLACE ? {name} : {types})" if name == "sendtypes" else types


def mpich_header(functions: Functions, undeclared: Functions) -> str:
    prototypes = "".join(
        f'extern "C" {each.result} P{each.name}({each.declarations});\n'
        for each in undeclared.values()
    )
    members = "".join(
        f"  MpichFunction<decltype(&P{each.name}), {datatype_mask(each)}> {each.member};\n"
        for each in functions.values()
    )
    listed = "".join(f" \\\n  X({each.member}, P{each.name})" for each in functions.values())
    return (
        f'{NOTICE}#pragma once\n#include "host/mpich_function.h"\n'
        f'#include "host/newer_mpi.h"\n{prototypes}namespace weft {{\n'
        f"struct MpichFunctions {{\n{members}}};\n}}\n#define WEFT_MPICH_FUNCTIONS(X){listed}\n"
    )


def communication(function: Function, traits: set[Trait]) -> str:
    """The scope that library_progress.h asks for, if the function communicates."""
    types = {each.base_type for each in function.parameters}
    if Trait.LOCAL in traits or not types & {"MPI_Comm", "MPI_Win", "MPI_File", "MPI_Message"}:
        return ""
    lasts = bool(types & {"MPI_Request", "MPI_Win"}) or function.family == "MPI_Bsend"
    return f"const Communication<{str(lasts).lower()}> communication; "


def forwarder(function: Function, traits: set[Trait]) -> str:
    head = f"int {function.member}({function.declarations})"
    if Trait.OWN in traits:
        return f"{head};\n"
    scope = ""
    if Trait.SERIALIZED in traits:
        scope = "const std::lock_guard guard(mpich_tables); "
    elif Trait.REDUCES_LATER in traits:
        scope = "const ReductionStart start(op, request); "
    elif Trait.FREES_REQUESTS in traits:
        first, *others = (each.name for each in function.parameters)
        array = f"1, {first}" if first == "request" else f"{first}, {others[0]}"
        scope = f"const RequestRelease release({array}); "
    passed = ", ".join(native_argument(function, each) for each in function.parameters)
    call = f"mpich.{function.member}.bare({passed})"
    return f"inline {head} {{ {communication(function, traits)}{scope}return {call}; }}\n"


def forwarding_header(functions: Functions, forwarding: Forwarding) -> str:
    """Each function leaves it to its caller to run the deferred calls."""
    body = "".join(
        forwarder(each, forwarding.traits(each))
        for each in functions.values()
        if each.result == "int"
    )
    return (
        f'{NOTICE}#pragma once\n#include "host/background.h"\n'
        '#include "host/library_progress.h"\n#include "host/mpich.h"\n'
        f"namespace weft::host::forward {{\n// NOLINTBEGIN\n{body}// NOLINTEND\n}}\n"
    )
