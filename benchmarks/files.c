/* The patterns of IOR: all ranks write one shared file, and each reads back
   what it wrote. Prints the median time of a call for each pattern.

     files PATH CALLS BYTES...

   In a segmented file each rank has one stretch, and in a strided one the
   ranks take turns. */

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { Passes = 5 };

typedef struct {
  const char *name;
  bool is_collective, is_strided;
} Pattern;

typedef struct {
  MPI_File file;
  Pattern pattern;
  int ranks, calls, words;
  long *data;
} Job;

static long first_word(const Job *job, int rank, int call) {
  const long block = job->pattern.is_strided ? (long)call * job->ranks + rank
                                             : (long)rank * job->calls + call;
  return block * job->words;
}

/* Each word holds its place in the file, plus the number of the pass. */
static void write_block(const Job *job, long first, int pass) {
  for (int i = 0; i < job->words; i++)
    job->data[i] = first + i + pass;
  (job->pattern.is_collective ? MPI_File_write_at_all : MPI_File_write_at)(
      job->file, first * (long)sizeof(long), job->data, job->words, MPI_LONG,
      MPI_STATUS_IGNORE);
}

static void read_block(const Job *job, long first, int pass) {
  (job->pattern.is_collective ? MPI_File_read_at_all : MPI_File_read_at)(
      job->file, first * (long)sizeof(long), job->data, job->words, MPI_LONG,
      MPI_STATUS_IGNORE);
  long difference = 0;
  for (int i = 0; i < job->words; i++)
    difference |= job->data[i] ^ (first + i + pass);
  if (difference != 0) {
    fputs("files: the file does not hold what was written\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

/* From opening to closing, as IOR counts. */
static double time_pass(Job *job, const char *path, bool writes, int pass) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  MPI_File_open(MPI_COMM_WORLD, path,
                writes ? MPI_MODE_CREATE | MPI_MODE_WRONLY : MPI_MODE_RDONLY,
                MPI_INFO_NULL, &job->file);
  for (int call = 0; call < job->calls; call++)
    (writes ? write_block : read_block)(job, first_word(job, rank, call), pass);
  MPI_File_close(&job->file);
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;
  if (!writes && rank == 0)
    MPI_File_delete(path, MPI_INFO_NULL);
  return seconds;
}

static int ascending(const void *left, const void *right) {
  const double one = *(const double *)left, other = *(const double *)right;
  return (one > other) - (one < other);
}

static void measure(Job *job, const char *path) {
  double times[2][Passes];
  for (int pass = 0; pass < Passes; pass++)
    for (int reads = 0; reads < 2; reads++)
      times[reads][pass] = time_pass(job, path, !reads, pass);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int reads = 0; reads < 2 && rank == 0; reads++) {
    qsort(times[reads], Passes, sizeof(double), ascending);
    printf("result %zu %s-%s %.0f\n", job->words * sizeof(long),
           job->pattern.name, reads ? "read" : "write",
           1e9 * times[reads][Passes / 2] / job->calls);
  }
}

int main(int argc, char **argv) {
  static const Pattern patterns[] = {{"segmented", true, false},
                                     {"strided", true, true},
                                     {"independent", false, true}};
  MPI_Init(&argc, &argv);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  Job job = {0};
  MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
  for (int argument = 3; argument < argc; argument++) {
    const long bytes = strtol(argv[argument], NULL, 10);
    /* Long transfers are fewer, so that each size takes about as long. */
    job.calls = (int)(1 + strtol(argv[2], NULL, 10) / (1 + bytes / 8192));
    job.words = (int)((bytes + sizeof(long) - 1) / sizeof(long));
    job.data = malloc(job.words * sizeof(long));
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
      job.pattern = patterns[i];
      measure(&job, argv[1]);
    }
    free(job.data);
  }
  MPI_Finalize();
  puts("checked");
}
