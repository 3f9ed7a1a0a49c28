// A short all-to-all between many nodes of one rank each takes few messages.
// RUN: %weftcc -O1 %s -o %t
// RUN: env WEFT_STATS=json:/dev/null MPIR_CVAR_NOLOCAL=1 %in_layouts 13x1 %t

#include "Inputs/forms.h"

enum { Ranks = 13, Rounds = 4, LongestShort = 64 };

static int item(int from, int to, int index) {
  return (from * Ranks + to) * 100 + index;
}

// Odd ranks leave a gap after each int.
static void exchange(Place me, int count, int in_place) {
  const int stride = 1 + me.rank % 2;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, stride * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  int out[Ranks * 2 * (LongestShort + 1)], in[sizeof out / sizeof *out];
  for (int at = 0; at < Ranks * count; at++)
    (in_place ? in : out)[at * stride] = item(me.rank, at / count, at % count);
  const long long before = ompx_mpi_counter("process_collectives");
  VERIFY(CALL(Alltoall, Ialltoall, in_place ? MPI_IN_PLACE : out, count, spaced,
              in, count, spaced, WORLD),
         MPI_SUCCESS);
  if (count <= LongestShort)
    VERIFY(ompx_mpi_counter("process_collectives") - before, Rounds);
  for (int at = 0; at < Ranks * count; at++)
    VERIFY(in[at * stride], item(at / count, me.rank, at % count));
  MPI_Type_free(&spaced);
}

static void blocks_arrive(Place me) {
  for (mine.form = 0; mine.form < Forms; mine.form++)
    for (int in_place = 0; in_place < 2; in_place++) {
      exchange(me, 1, in_place);
      exchange(me, LongestShort, in_place);
      exchange(me, LongestShort + 1, in_place);
    }
}

// One rank has another count than the rest, which may mean another algorithm.
static void all_learn_of_a_mismatch(Place me) {
  static const int counts[][2] = {{1, 2}, {1, 0}, {1, 100}, {100, 1}};
  int out[Ranks * 100] = {0}, in[Ranks * 100];
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (mine.form = 0; mine.form < Forms; mine.form++)
    for (int odd = 0; odd < 4; odd++) {
      const int count = counts[odd][me.rank == odd];
      EXPECT(CALL(Alltoall, Ialltoall, out, count, MPI_INT, in, count, MPI_INT,
                  WORLD) != MPI_SUCCESS);
    }
}

SCENARIOS(all_learn_of_a_mismatch, blocks_arrive)
