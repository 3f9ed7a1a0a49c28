// Fence and post/start/complete/wait keep epochs apart.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2 4x1" %t

#include "Inputs/windows.h"

enum { ROUNDS = 20, LARGE = 10000 };

static void fences(Window *w) {
  int *cells = w->base;
  for (int round = 1; round <= ROUNDS; round++) {
    const int value = 10 * round + w->rank;
    int fetched;
    cells[1] = -value;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, w->win);
    MPI_Put(&value, 1, MPI_INT, w->right, w->start[w->right], 1, MPI_INT,
            w->win);
    MPI_Get(&fetched, 1, MPI_INT, w->left, w->start[w->left] + sizeof(int), 1,
            MPI_INT, w->win);
    MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED,
                  w->win);
    EXPECT(cells[0] == 10 * round + w->left && fetched == -cells[0]);
  }
}

/* Each rank exposes its window to both neighbours, and one half to each. */
static void neighbours_only(Window *w) {
  MPI_Group all, both;
  MPI_Win_get_group(w->win, &all);
  MPI_Group_incl(all, 2, (int[]){w->right, w->left}, &both);
  int *cells = w->base, *data = malloc(LARGE * sizeof(int));
  for (int round = 1; round <= ROUNDS; round++) {
    const int count = round % 2 ? 1 : LARGE;
    const int modes = round % 5 == 0 ? MPI_MODE_NOCHECK : 0;
    for (int i = 0; i < count; i++)
      data[i] = 10 * round + w->rank;
    memset(cells, 0, 2 * sizeof(int) * LARGE);
    MPI_Win_post(both, modes, w->win);
    if (modes != 0)
      MPI_Barrier(w->comm);
    MPI_Win_start(both, modes, w->win);
    MPI_Put(data, count, MPI_INT, w->right, w->start[w->right], count, MPI_INT,
            w->win);
    MPI_Put(data, count, MPI_INT, w->left,
            w->start[w->left] + LARGE * sizeof(int), count, MPI_INT, w->win);
    MPI_Win_complete(w->win);
    if (round % 3 == 0)
      for (int ended = 0; !ended;)
        MPI_Win_test(w->win, &ended);
    else
      MPI_Win_wait(w->win);
    EXPECT(cells[count - 1] == 10 * round + w->left);
    EXPECT(cells[LARGE + count - 1] == 10 * round + w->right);
  }
  MPI_Win_post(MPI_GROUP_EMPTY, 0, w->win);
  MPI_Win_start(MPI_GROUP_EMPTY, 0, w->win);
  MPI_Win_complete(w->win);
  MPI_Win_wait(w->win);
  MPI_Group_free(&all);
  MPI_Group_free(&both);
  free(data);
}

static void test(Window *w) {
  fences(w);
  neighbours_only(w);
}

int main(void) { return run_on_each_flavor(test, 2 * sizeof(int) * LARGE); }
