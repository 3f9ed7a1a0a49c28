#include "stencil.h"

#include "../harness/harness.h"

Stencil stencil_decompose(int points, int threads, bool linear) {
  if (points != 5 && points != 9 && points != 7 && points != 27)
    fail("a stencil has 5, 9, 7 or 27 points, not %d", points);
  if (threads < 1 || (!linear && (threads & (threads - 1)) != 0))
    fail("a block needs a power of two of threads, not %d", threads);
  bool flat = points == 5 || points == 9;
  Stencil stencil = {.points = points,
                     .dimensions = flat ? 2 : 3,
                     .extent = {1, 1, 1},
                     .threads = threads,
                     .processes = flat ? 9 : 27};
  if (linear)
    stencil.extent[stencil.dimensions - 1] = threads;
  else
    for (int step = 0; 1 << step < threads; step++)
      stencil.extent[step % stencil.dimensions] *= 2;
  return stencil;
}

int stencil_process_of(const Stencil *stencil, Cell cell) {
  int index = 0;
  for (int axis = stencil->dimensions - 1; axis >= 0; axis--) {
    int extent = stencil->extent[axis];
    index = 3 * index + (cell.at[axis] + extent) / extent;
  }
  return index;
}

int stencil_thread_of(const Stencil *stencil, Cell cell) {
  int index = 0;
  for (int axis = stencil->dimensions - 1; axis >= 0; axis--) {
    int extent = stencil->extent[axis];
    index = extent * index + (cell.at[axis] + extent) % extent;
  }
  return index;
}

Cell stencil_cell_of(const Stencil *stencil, int process, int thread) {
  Cell cell = {{0, 0, 0}};
  for (int axis = 0; axis < stencil->dimensions; axis++) {
    int extent = stencil->extent[axis];
    cell.at[axis] = (process % 3 - 1) * extent + thread % extent;
    process /= 3;
    thread /= extent;
  }
  return cell;
}

bool stencil_crosses(const Stencil *stencil, Cell cell, int direction,
                     Cell *neighbor) {
  int axes_moved = 0;
  for (int axis = 0; axis < Axes; axis++, direction /= 3) {
    int step = direction % 3 - 1;
    int at = cell.at[axis] + step;
    int extent = stencil->extent[axis];
    if ((step != 0 && axis >= stencil->dimensions) || at < -extent ||
        at >= 2 * extent)
      return false;
    neighbor->at[axis] = at;
    axes_moved += step != 0;
  }
  bool has_diagonals = stencil->points == 9 || stencil->points == 27;
  return (axes_moved == 1 || has_diagonals) &&
         stencil_process_of(stencil, *neighbor) !=
             stencil_process_of(stencil, cell);
}

int stencil_count_messages(const Stencil *stencil) {
  int messages = 0;
  for (int thread = 0; thread < stencil->threads; thread++) {
    Cell cell = stencil_cell_of(stencil, stencil->processes / 2, thread);
    Cell neighbor;
    for (int direction = 0; direction < Directions; direction++)
      messages += stencil_crosses(stencil, cell, direction, &neighbor);
  }
  return messages;
}
