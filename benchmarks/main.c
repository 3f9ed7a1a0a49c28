/* Runs one case in one mode, and prints "result SIZE METRIC VALUE" lines. */

#include "cases/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  ThreadRanks = ModeClause | ModeThreadcomm,
  Ranks = ThreadRanks | ModeProcesses,
  Sharing = ModeMultiple | ModeShared,
};

typedef struct {
  const char *name;
  RankBody *on_rank;
  void (*on_process)(long size);
  int modes;
  const char *size_means;
} Case;

static const Case cases[] = {
    {"latency", latency_case, NULL, Ranks | Sharing, "bytes"},
    {"wake", wake_case, NULL, Ranks, "milliseconds of waiting"},
    {"floor", floor_case, NULL, ModeOpenmp, "bytes"},
    {"rate", rate_case, NULL, Ranks | Sharing, "bytes"},
    {"put", put_case, NULL, Ranks | ModeMultiple, "bytes"},
    {"matching", matching_case, NULL, Ranks, "posted receives"},
    {"barrier", barrier_case, NULL, Ranks | ModeOpenmp, "nothing"},
    {"allreduce", allreduce_case, NULL, Ranks, "doubles"},
    {"bcast", bcast_case, NULL, Ranks, "bytes"},
    {"reduce", NULL, reduce_case, ThreadRanks | ModeOpenmp, "ints"},
    {"region", NULL, region_case, ThreadRanks | ModeOpenmp, "nothing"},
    {"tasks", tasks_case, NULL, ModeOpenmp, "tasks before a taskwait"},
    {"spmv", spmv_case, NULL, Ranks, "points on the cube's edge"},
    {"memory", NULL, memory_case, Ranks, "bytes to every other rank"},
    {"idle", idle_case, NULL, Ranks, "nothing"},
    {"halo", NULL, halo_case, ModeClause | Sharing, "threads"},
    {"halo-count", NULL, halo_count_case, ModeProcesses, "threads"},
};

/* In the order of Mode's bits. */
static const char *const modes[] = {"clause",   "threadcomm", "processes",
                                    "multiple", "shared",     "openmp"};

enum {
  CaseCount = sizeof cases / sizeof cases[0],
  ModeCount = sizeof modes / sizeof modes[0],
};

static void describe_usage(void) {
  fprintf(stderr,
          "usage: bench CASE MODE THREADS,... SIZE,... [OPTION=VALUE...]\n"
          "The last team size also serves all later processes.\ncases:\n");
  for (int i = 0; i < CaseCount; i++) {
    fprintf(stderr, "  %-11s size: %s; modes:", cases[i].name,
            cases[i].size_means);
    for (int mode = 0; mode < ModeCount; mode++)
      if (cases[i].modes & 1 << mode)
        fprintf(stderr, " %s", modes[mode]);
    fprintf(stderr, "\n");
  }
}

static const Case *choose_case(const char *name, const char *mode_name) {
  for (int i = 0; i < CaseCount; i++)
    for (int mode = 0; mode < ModeCount; mode++)
      if (strcmp(cases[i].name, name) == 0 && cases[i].modes & 1 << mode &&
          strcmp(modes[mode], mode_name) == 0) {
        options.mode = 1 << mode;
        return &cases[i];
      }
  describe_usage();
  fail("there is no case '%s' with the mode '%s'", name, mode_name);
}

static void start_mpi(const char *team_sizes) {
  if (threads_share_rank()) {
    int provided = MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    if (provided != MPI_THREAD_MULTIPLE)
      fail("this MPI does not provide MPI_THREAD_MULTIPLE");
  } else {
    MPI_Init(NULL, NULL);
  }
  MPI_Comm_dup(MPI_COMM_WORLD, &process.comm);
  MPI_Comm_rank(process.comm, &process.index);
  MPI_Comm_size(process.comm, &process.count);
  for (int i = 0; i <= process.index && *team_sizes; i++)
    process.threads = (int)take_number(&team_sizes);
  if (process.threads < 1 ||
      (options.mode == ModeProcesses && process.threads != 1))
    fail("a team cannot have %d threads in this mode", process.threads);
}

int main(int argc, char **argv) {
  if (argc < 5) {
    describe_usage();
    options_describe();
    return EXIT_FAILURE;
  }
  const Case *chosen = choose_case(argv[1], argv[2]);
  options_parse(argc - 5, argv + 5);
  if (!options.weftexec)
    check_libraries();
#ifndef BENCH_WEFT
  if (options.mode & (ModeClause | ModeShared))
    fail("this mode needs the program that was built with weftcc");
#endif
  start_mpi(argv[3]);
  if (options.probe)
    distance_open();

  for (const char *sizes = argv[4]; *sizes;) {
    long size = take_number(&sizes);
    if (chosen->on_rank)
      run_team(process.threads, chosen->on_rank, size);
    else
      chosen->on_process(size);
  }

  distance_close();
  MPI_Comm_free(&process.comm);
  MPI_Finalize();
  if (process.index == 0)
    printf("checked\n");
  return EXIT_SUCCESS;
}
