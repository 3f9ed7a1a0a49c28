/* The geometry of a halo exchange: a grid of 3 x 3 (x 3) processes, each a
   block of threads, with each thread one cell. */

#ifndef BENCH_STENCIL_H
#define BENCH_STENCIL_H

#include <stdbool.h>

enum { Axes = 3, Directions = 27 };

/* The centre process's first thread is at the origin. */
typedef struct {
  int at[Axes];
} Cell;

typedef struct {
  int points, dimensions;
  int extent[Axes]; /* of one process's block */
  int threads, processes;
} Stencil;

/* A square or cube that doubles along each axis in turn, or a line. */
Stencil stencil_decompose(int points, int threads, bool linear);

int stencil_process_of(const Stencil *stencil, Cell cell);
int stencil_thread_of(const Stencil *stencil, Cell cell);
Cell stencil_cell_of(const Stencil *stencil, int process, int thread);

/* Whether the cell exchanges a message with another process in that direction.
   The grid is not periodic. The way back is Directions - 1 - direction. */
bool stencil_crosses(const Stencil *stencil, Cell cell, int direction,
                     Cell *neighbor);

/* The messages that the centre process receives in one exchange. */
int stencil_count_messages(const Stencil *stencil);

#endif
