/* Runs the cases that are written in C. */

#include "broad.h"
#include "sampler.h"

#include <stdlib.h>

static const Case *const families[] = {message_cases, datatype_cases,
                                       collective_cases, one_sided_cases,
                                       communicator_cases};

static void run_steps(void *state, long steps) {
  Run *run = state;
  for (long i = 0; i < steps; i++) {
    run->round++;
    run->step(run);
  }
}

static void release(Run *run) {
  if (run->window != MPI_WIN_NULL)
    MPI_Win_free(&run->window);
  if (run->type != MPI_DATATYPE_NULL)
    MPI_Type_free(&run->type);
  if (run->group != MPI_GROUP_NULL)
    MPI_Group_free(&run->group);
  if (run->derived != MPI_COMM_NULL)
    MPI_Comm_free(&run->derived);
  free(run->own_memory);
  free(run->counts);
  free(run->offsets);
  free(run->in);
  free(run->out);
}

static void run_case(Sampler *sampler, const Case *test, int bytes) {
  Run run = {.step = test->step,
             .comm = MPI_COMM_WORLD,
             .creates_windows = creates_windows(),
             .count = bytes / (int)sizeof(double),
             .derived = MPI_COMM_NULL,
             .group = MPI_GROUP_NULL,
             .type = MPI_DATATYPE_NULL,
             .window = MPI_WIN_NULL};
  MPI_Comm_rank(run.comm, &run.rank);
  MPI_Comm_size(run.comm, &run.size);
  run.peer = (run.rank + run.size / 2) % run.size;
  run.leads = run.rank < run.peer;
  const size_t blocks = test->blocks ? test->blocks : run.size;
  run.out = allocate(blocks * bytes);
  run.in = allocate(blocks * bytes);
  if (test->open)
    test->open(&run);
  sample_case(sampler, run_steps, &run,
              test->operations ? test->operations : 1);
  if (test->close)
    test->close(&run);
  release(&run);
  end_case(sampler);
}

static void visit_cases(void) {
  Sampler *sampler = start_sampler();
  for (size_t family = 0; family < sizeof families / sizeof *families; family++)
    for (const Case *test = families[family]; test->name; test++)
      for (int i = 0; i == 0 || test->bytes[i]; i++)
        if (begin_case(sampler, test->name, test->bytes[i]))
          run_case(sampler, test, test->bytes[i]);
  stop_sampler(sampler);
}

int main(int argc, char **argv) {
  read_options(argc, argv);
  if (only_lists_cases()) {
    visit_cases();
    return EXIT_SUCCESS;
  }
  MPI_Init(NULL, NULL);
#ifdef BENCH_WEFT
#pragma omp parallel mpi
#endif
  visit_cases();
  MPI_Finalize();
  return EXIT_SUCCESS;
}
