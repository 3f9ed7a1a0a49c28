"""The generated part of the api layer: the entry points, and what they call."""

from forwarding import Forwarding, Trait
from prototypes import NOTICE, Function, Functions, Parameter
from treatments import Treatment

Table = dict[str, Treatment]

IN_REGION = (Treatment.IMPLEMENTED_IN_REGION, Treatment.REFUSED_IN_REGION)
REFUSED = (Treatment.REFUSED, Treatment.REFUSED_IN_REGION)
IMPLEMENTED = (
    Treatment.IMPLEMENTED,
    Treatment.IMPLEMENTED_LOCALLY,
    Treatment.IMPLEMENTED_IN_REGION,
)
# Their only handle is a result, so its value on entry means nothing.
ONLY_RESULTS = ("MPI_Buffer_iflush",)


def communicator(function: Function) -> Parameter | None:
    """The communicator that decides whether a call is Weft's."""
    return next((p for p in function.handles if p.type == "MPI_Comm" and p.is_value), None)


def common_parameter(narrow: Parameter, wide: Parameter) -> str:
    """One declaration that takes the argument of a function and of its large-count form."""
    if narrow.base_type == wide.base_type or narrow.is_value:
        return wide.declaration
    kind = "IntegerArray" if narrow.type.startswith("const") else "IntegerResult"
    return f"{kind} {wide.name}"


def implementation(functions: Functions, function: Function) -> str:
    wide = functions.get(function.name + "_c", function)
    parameters = [
        f"Comm &{narrow.name}"
        if narrow == communicator(function)
        else common_parameter(narrow, big)
        for narrow, big in zip(function.parameters, wide.parameters, strict=True)
    ]
    # Some versions of MPICH 4, and MVAPICH 4, lack this const.
    if function.name.startswith(("MPI_Request_get_status_", "MPI_Pready_list")):
        parameters[1] = "const " + parameters[1].removeprefix("const ")
    return f"void {function.member}({', '.join(parameters)});\n"


def dispatch_header(functions: Functions, table: Table) -> str:
    lines = []
    for function in functions.values():
        treatment = table.get(function.family)
        if treatment is Treatment.CUSTOM:
            lines.append(f"int {function.member}({function.declarations});\n")
        elif treatment is Treatment.SHORTCUT and function.name == function.family:
            lines.append(f"bool {function.member}({function.declarations});\n")
        elif treatment in IMPLEMENTED and function.name == function.family:
            lines.append(implementation(functions, function))
    return (
        f'{NOTICE}#pragma once\n#include "base/integers.h"\n#include "host/newer_mpi.h"\n'
        "#include <climits>\n"
        f"namespace weft {{\nclass Comm;\nnamespace api {{\n"
        "// From a custom function: the library is to do the call.\n"
        "inline constexpr int pass_to_host = INT_MIN;\n"
        f"// NOLINTBEGIN\n{''.join(lines)}// NOLINTEND\n}}\n}}\n"
    )


def file_of(handle: Parameter) -> str:
    name = handle.name
    return name if handle.is_value else f"{name} != nullptr ? *{name} : MPI_FILE_NULL"


def handle_test(function: Function, handle: Parameter) -> str:
    null = handle.base_type.upper() + "_NULL"
    if handle.base_type == "MPI_File":
        return f"concerns_weft_file({file_of(handle)})"
    if handle.brackets:
        return f"has_weft_request({function.parameters[0].name}, {handle.name})"
    if handle.is_value:
        return f"is_weft_handle({handle.name}, {null})"
    return f"({handle.name} != nullptr && is_weft_handle(*{handle.name}, {null}))"


def concerns_weft(function: Function, treatment: Treatment) -> str:
    """The condition under which a call is not simply passed on to MPICH."""
    handles = [each for each in function.handles if each.is_value]
    if not handles and treatment not in REFUSED and function.name not in ONLY_RESULTS:
        handles = function.handles[:1]
    tests = [handle_test(function, each) for each in handles]
    if treatment in IN_REGION or communicator(function):
        tests.insert(0, "current_messenger != nullptr")
    return " || ".join(tests) or "current_messenger != nullptr"


def error_scope(function: Function) -> str:
    if function.name.startswith(("MPI_File_", "MPI_Register_datarep")):
        files = [p for p in function.handles[:1] if p.base_type == "MPI_File"]
        return f"file_number({file_of(files[0])})" if files else "file_numbers"
    scopes = [p for p in function.handles if p.base_type in ("MPI_Comm", "MPI_Win", "MPI_Session")]
    if values := [each for each in scopes if each.is_value]:
        return values[0].name
    if len(function.parameters) == 1 and scopes:
        return f"{scopes[0].name} != nullptr ? *{scopes[0].name} : 0"
    return next((p.name for p in function.handles if p.type == "MPI_Group" and p.is_value), "0")


def forwarded(function: Function, traits: set[Trait]) -> str:
    """The expression that passes the call on to the library."""
    callee = f"host::forward::{function.member}"
    plain = f"host::after_call({callee}({function.arguments}))"
    if Trait.LOCAL in traits:
        return plain
    scope = "HiddenRank" if Trait.REENTERS in traits else "ProcessLevelCall"
    operators = [p.name for p in function.parameters if p.type == "MPI_Op"]
    may_move = f"is_predefined_handle({operators[0]})" if operators else "true"
    if Trait.REENTERS in traits:
        may_move = "false"
    passed = ", ".join([may_move, callee, *(each.name for each in function.parameters)])
    return f"current_messenger != nullptr ? forward_for_rank<{scope}>({passed}) : {plain}"


def routed_body(
    functions: Functions, function: Function, treatment: Treatment, forward: str
) -> str:
    """What happens once the call may be Weft's."""
    if treatment is Treatment.CUSTOM:
        return (
            f"const int result_code = api::{function.member}({function.arguments});\n"
            f"    return result_code != api::pass_to_host ? result_code : {forward};"
        )
    comm = communicator(function)
    body = ""
    if comm and treatment not in IN_REGION:
        groups = [p.name for p in function.handles if p.type == "MPI_Group" and p.is_value]
        checks = "".join(f"require_process_group({name}); " for name in groups)
        use = "Local" if treatment is Treatment.IMPLEMENTED_LOCALLY else "Communication"
        body = (
            f"[[maybe_unused]] Comm *found = find_comm({comm.name}, CommUse::{use});\n"
            f"    if (found == nullptr) {{ {checks}return {forward}; }}\n    "
        )
    if treatment in REFUSED:
        unused = "".join(f"(void){each.name}; " for each in function.parameters)
        return f"{body}{unused}return refuse();"
    passed = ", ".join("*found" if each == comm else each.name for each in function.parameters)
    return body + f"api::{functions[function.family].member}({passed});\n    return MPI_SUCCESS;"


def entry_point(
    functions: Functions, function: Function, treatment: Treatment, forward: str
) -> str:
    name = function.name
    routed = (
        f"[[gnu::noinline]] static int routed_{name}({function.declarations}) {{\n"
        f'  return enter("{name}", {error_scope(function)}, [&]() -> int {{\n'
        f"    {routed_body(functions, function, treatment, forward)}\n  }});\n}}\n"
    )
    body = f"  return routed_{name}({function.arguments});\n"
    if treatment is not Treatment.CUSTOM:
        body = f"  if ({concerns_weft(function, treatment)})\n  {body}  return {forward};\n"
    return routed + exported(function, body)


def shortcut(function: Function, forward: str) -> str:
    body = f"  return {forward};\n"
    if function.name == function.family:
        done = f"current_messenger != nullptr && api::{function.member}({function.arguments})"
        body = f"  if ({done})\n    return MPI_SUCCESS;\n{body}"
    return exported(function, body)


def exported(function: Function, body: str) -> str:
    signature = function.declarations
    return (
        f"WEFT_EXPORT int P{function.name}({signature}) {{\n{body}}}\n"
        f'WEFT_EXPORT int {function.name}({signature}) WEFT_WEAK_ALIAS("P{function.name}");\n'
    )


def entry_points(functions: Functions, table: Table, forwarding: Forwarding) -> str:
    headers = ("api/entry.h", "api/forwarded_calls.h", "forwarding.h")
    parts = [NOTICE, *(f'#include "{each}"\n' for each in headers), "using namespace weft;\n"]
    for function in functions.values():
        treatment = table.get(function.family, Treatment.FORWARDED)
        forward = forwarded(function, forwarding.traits(function))
        if treatment is Treatment.SHORTCUT:
            parts.append(shortcut(function, forward))
        elif treatment is not Treatment.FORWARDED:
            parts.append(entry_point(functions, function, treatment, forward))
        elif function.result == "int":
            # Even these need one, so that their errors reach the calling rank's handler.
            parts.append(exported(function, f"  return {forward};\n"))
    return "".join(parts)


def support_table(functions: Functions, table: Table) -> str:
    """The functions that thread ranks cannot use."""
    lines = [
        f"| `{name}`{' and its large-count form' if name + '_c' in functions else ''} | Refused |\n"
        for name in sorted(table)
        if table[name] in REFUSED
    ]
    return "| Function | Support |\n|---|---|\n" + "".join(lines)
