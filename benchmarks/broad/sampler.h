/* Times cases in batches, for a program in any language. It prints a line for
   each batch: "sample CASE NANOSECONDS LINE_BEFORE LINE_AFTER". The calls that
   take or make a Sampler are collective over MPI_COMM_WORLD. */

#ifndef BENCH_SAMPLER_H
#define BENCH_SAMPLER_H

#include <stdbool.h>

typedef struct Sampler Sampler;
typedef void Steps(void *state, long count);

/* Once for each process, before its ranks start. */
void read_options(int argc, char **argv);
/* Then the calls below need no MPI. */
bool only_lists_cases(void);
bool creates_windows(void);

Sampler *start_sampler(void);
/* False if the case is not to run. `bytes` is 0 for one that has no size. */
bool begin_case(Sampler *sampler, const char *kind, int bytes);
/* `operations` is how many one step has. */
void sample_case(Sampler *sampler, Steps *run, void *state, int operations);
/* Once all the case's data has been checked. */
void end_case(Sampler *sampler);
void stop_sampler(Sampler *sampler);

#endif
