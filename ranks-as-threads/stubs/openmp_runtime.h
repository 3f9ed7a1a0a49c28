// Under WEFT_LEND the launcher preloads Weft's libomp, which then takes the calls that a prebuilt
// program makes to libgomp, libomp or Intel's runtime. A program must not be split between two.

#pragma once

namespace weft::ranks {

// Before any other constructor. Runs the program again without lending if it needs an entry point
// that Weft's libomp lacks.
void check_openmp_runtime(char **arguments, char **environment);
// Ends the process if a library that it has opened since then needs one.
void check_openmp_runtime_again();

} // namespace weft::ranks
