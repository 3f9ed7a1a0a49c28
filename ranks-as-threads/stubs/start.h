// How the process that a launcher has started becomes its ranks.
//
// WEFT_RANKS in its environment is their number, and is 1 in each of them. Without it, the program
// was linked with weftcc --ranks-as-threads, and the first number of OMP_NUM_THREADS counts.
// WEFT_RANKS_JOB is "uneven" if the job's processes may differ in that number, and "mixed" if they
// also differ in their program.

#pragma once

namespace weft::ranks {

// Removes what Weft has added, so that the rank's children are not ranks.
void clean_environment(char **environment);

// What the job's first rank is to tell the user, or null.
const char *why_ordinary_process();

} // namespace weft::ranks
