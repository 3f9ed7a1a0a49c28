"""Feeds the compiler directives that are valid but for a few random edits."""

import argparse
import random
import re
import subprocess
import sys

PROLOGUE = "typedef int MPI_Comm; MPI_Comm c, mpi, uniform; int n, f(int);\n"
NAMES = ["parallel", "parallel for", "parallel for simd", "parallel master taskloop"]
MPI_CLAUSES = ["mpi", "mpi ( c )", "mpi ( uniform : c )", "mpi ( n ? mpi : f ( uniform ) )"]
OTHER_CLAUSES = ["if ( n )", "num_threads ( 2 )", "private ( mpi )", "default ( shared )"]
NOISE = [*"()[]{},:;?=0c", "::", "1.5", "'c'", '"s"', "mpi", "uniform", "parallel", "for", "if"]
FUNCTIONS_PER_SEED = 60


def directive(rng: random.Random) -> list[str]:
    clauses = [rng.choice(MPI_CLAUSES), *rng.sample(OTHER_CLAUSES, rng.randrange(4))]
    rng.shuffle(clauses)
    tokens = f"{rng.choice(NAMES)} {rng.choice([' ', ' , ']).join(clauses)}".split()
    for _ in range(rng.choice([0, 1, 1, 2, 6])):
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.randrange(2)] = rng.choices(NOISE, k=rng.randrange(3))
    # Clang itself loops forever on such an expression in C.
    return directive(rng) if re.search(r"\( ::", " ".join(tokens)) else tokens


def function(rng: random.Random, number: int) -> str:
    """Three lines, so that a diagnostic's line names its function."""
    text = " ".join(directive(rng))
    quoted = text.replace('"', '\\"')
    spellings = [f"#pragma omp {text}", f'_Pragma("omp {quoted}")']
    # Clang itself can loop forever on an attribute that is not closed.
    if balanced(text):
        spellings.append(f"[[omp::directive({text})]]")
    loop = "for (int i = 0; i < 4; i++) f(i);"
    return f"void f{number}(void) {{\n{rng.choice(spellings)}\n{loop} }}\n"


def balanced(text: str) -> bool:
    brackets = re.sub(r"[^][(){}]", "", text)
    while (shorter := re.sub(r"\(\)|\[]|{}", "", brackets)) != brackets:
        brackets = shorter
    return not brackets


def has_clause(source: str) -> bool:
    text = re.sub(r'^_Pragma\("|^\[\[omp::directive\(|"\)$|\)]]$', "", source.splitlines()[1])
    while (shorter := re.sub(r"\([^()]*\)", "", text)) != text:
        text = shorter
    return "mpi" in text.split()


def compile_to_ir(compiler: list[str], seed: int, functions: list[str]) -> tuple[str, str]:
    command = [*compiler, "-ferror-limit=0", "-fno-crash-diagnostics", "-S", "-emit-llvm"]
    source = PROLOGUE + "".join(functions)
    try:
        result = subprocess.run(
            [*command, "-o-", "-"], input=source, capture_output=True, text=True, timeout=30
        )
    except subprocess.TimeoutExpired:
        sys.exit(f"seed {seed}: the compiler hangs on\n{source}")
    if result.returncode not in (0, 1) or "Stack dump" in result.stderr:
        sys.exit(f"seed {seed}: the compiler crashes\n{result.stderr[-4000:]}")
    return result.stdout, result.stderr


def check(compiler: list[str], seed: int) -> int:
    """Returns the number of directives that compile without a diagnostic."""
    rng = random.Random(seed)
    functions = [function(rng, number) for number in range(FUNCTIONS_PER_SEED)]
    while True:
        ir, diagnostics = compile_to_ir(compiler, seed, functions)
        lines = re.findall(r"^<stdin>:(\d+):\d+: (?:error|warning)", diagnostics, re.MULTILINE)
        if not lines:
            break
        faulty = {(int(line) - 2) // 3 for line in lines}
        functions = [text for index, text in enumerate(functions) if index not in faulty]
    bodies = re.findall(r"^define dso_local .*?^}", ir, re.MULTILINE | re.DOTALL)
    for source, body in zip(functions, bodies, strict=True):
        if has_clause(source) != ("@ompx_mpi_push_clause" in body):
            sys.exit(f"seed {seed}: wrong code for\n{source}\n{body}")
    return len(functions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, metavar=("FIRST", "LAST"), required=True)
    parser.add_argument("compiler", nargs="+")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds[0], arguments.seeds[1] + 1)
    accepted = sum(check(arguments.compiler, seed) for seed in seeds)
    print(f"{accepted} accepted, {len(seeds) * FUNCTIONS_PER_SEED - accepted} rejected")


if __name__ == "__main__":
    main()
