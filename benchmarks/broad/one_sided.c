/* Each rank accesses its peer's window, which holds two blocks. Where the
   target takes no part in an epoch, it checks its window at the end. */

#include "broad.h"

#include <string.h>

static MPI_Aint window_bytes(const Run *run) {
  return 2 * (MPI_Aint)sizeof(double) * run->count;
}

static void allocate_window(Run *run) {
  if (run->creates_windows) {
    run->exposed = run->own_memory = allocate(window_bytes(run));
    MPI_Win_create(run->exposed, window_bytes(run), sizeof(double),
                   MPI_INFO_NULL, run->comm, &run->window);
    return;
  }
  MPI_Win_allocate(window_bytes(run), sizeof(double), MPI_INFO_NULL, run->comm,
                   (void *)&run->exposed, &run->window);
}

/* Block 0 starts as zeros, and block 1 as what its owner writes in step 1. */
static void fill_window(Run *run) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, run->rank, 0, run->window);
  memset(run->exposed, 0, window_bytes(run));
  write_block(block_of(run, run->exposed, 1), run->count,
              run->size + run->rank);
  MPI_Win_unlock(run->rank, run->window);
  MPI_Barrier(run->comm);
}

static void open_window(Run *run) {
  allocate_window(run);
  fill_window(run);
}

static void open_locked(Run *run) {
  open_window(run);
  MPI_Win_lock_all(0, run->window);
}

static void open_own_memory(Run *run) {
  run->creates_windows = true;
  open_locked(run);
}

static void unlock(Run *run) { MPI_Win_unlock_all(run->window); }

static void check_window(Run *run, double first, double slope) {
  MPI_Barrier(run->comm);
  MPI_Win_lock(MPI_LOCK_SHARED, run->rank, 0, run->window);
  check_sum(run->exposed, run->count, first, slope);
  MPI_Win_unlock(run->rank, run->window);
}

static void check_last_put(Run *run) {
  check_window(run, mark(run, run->peer), 1);
}

static void unlock_after_puts(Run *run) {
  unlock(run);
  check_last_put(run);
}

/* The sum of what `rank` wrote in the first so many steps. */
static double total_of(const Run *run, int rank, long steps) {
  return (double)steps * (run->size * (double)(steps + 1) / 2 + rank);
}

static void unlock_after_sums(Run *run) {
  unlock(run);
  check_window(run, total_of(run, run->peer, run->round), (double)run->round);
}

static void put(Run *run, int block) {
  write_block(run->out, run->count, mark(run, run->rank));
  MPI_Put(run->out, run->count, MPI_DOUBLE, run->peer,
          (MPI_Aint)block * run->count, run->count, MPI_DOUBLE, run->window);
}

static void accumulate(Run *run, int block) {
  write_block(run->out, run->count, mark(run, run->rank));
  MPI_Accumulate(run->out, run->count, MPI_DOUBLE, run->peer,
                 (MPI_Aint)block * run->count, run->count, MPI_DOUBLE, MPI_SUM,
                 run->window);
}

static void get(Run *run, int block) {
  /* A get that moves nothing must not pass on the last one's data. */
  run->in[0] = run->in[run->count - 1] = -1;
  MPI_Get(run->in, run->count, MPI_DOUBLE, run->peer,
          (MPI_Aint)block * run->count, run->count, MPI_DOUBLE, run->window);
}

static void flush(Run *run) { MPI_Win_flush(run->peer, run->window); }

static void put_flush(Run *run) {
  put(run, 0);
  flush(run);
}

static void get_flush(Run *run) {
  get(run, 1);
  flush(run);
  check_block(run->in, run->count, run->size + run->peer);
}

static void accumulate_flush(Run *run) {
  accumulate(run, 0);
  flush(run);
}

static void put_lock(Run *run) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, run->peer, 0, run->window);
  put(run, 0);
  MPI_Win_unlock(run->peer, run->window);
}

static void get_lock(Run *run) {
  MPI_Win_lock(MPI_LOCK_SHARED, run->peer, 0, run->window);
  get(run, 1);
  MPI_Win_unlock(run->peer, run->window);
  check_block(run->in, run->count, run->size + run->peer);
}

static void check_fetched(const Run *run) {
  check_sum(run->in, run->count, total_of(run, run->rank, run->round - 1),
            (double)(run->round - 1));
}

static void fetch_and_op(Run *run) {
  *run->out = mark(run, run->rank);
  MPI_Fetch_and_op(run->out, run->in, MPI_DOUBLE, run->peer, 0, MPI_SUM,
                   run->window);
  flush(run);
  check_fetched(run);
}

static void get_accumulate(Run *run) {
  write_block(run->out, run->count, mark(run, run->rank));
  MPI_Get_accumulate(run->out, run->count, MPI_DOUBLE, run->in, run->count,
                     MPI_DOUBLE, run->peer, 0, run->count, MPI_DOUBLE, MPI_SUM,
                     run->window);
  flush(run);
  check_fetched(run);
}

static void count_up(Run *run) {
  const long one = 1;
  long before = -1;
  MPI_Fetch_and_op(&one, &before, MPI_LONG, run->peer, 0, MPI_SUM, run->window);
  flush(run);
  check_value("the counter", (double)before, (double)(run->round - 1));
}

static void compare_and_swap(Run *run) {
  const long expected = run->round - 1;
  long before = -1;
  MPI_Compare_and_swap(&run->round, &expected, &before, MPI_LONG, run->peer, 0,
                       run->window);
  flush(run);
  check_value("the swapped value", (double)before, (double)expected);
}

/* Under fences the blocks take turns, so that a step needs only one. */
static int turn_of(const Run *run) { return (int)(run->round % 2); }

static void fence(Run *run) { MPI_Win_fence(0, run->window); }

static void open_fenced(Run *run) {
  open_window(run);
  fence(run);
}

static void open_fenced_zeros(Run *run) {
  allocate_window(run);
  memset(run->exposed, 0, window_bytes(run));
  fence(run);
}

static void close_fenced(Run *run) {
  MPI_Win_fence(MPI_MODE_NOSUCCEED, run->window);
}

static void put_fence(Run *run) {
  put(run, turn_of(run));
  fence(run);
  check_block(block_of(run, run->exposed, turn_of(run)), run->count,
              mark(run, run->peer));
}

static void get_fence(Run *run) {
  write_block(block_of(run, run->exposed, !turn_of(run)), run->count,
              mark(run, run->rank) + run->size);
  get(run, turn_of(run));
  fence(run);
  check_block(run->in, run->count, mark(run, run->peer));
}

static void accumulate_fence(Run *run) {
  double *block = block_of(run, run->exposed, turn_of(run));
  accumulate(run, turn_of(run));
  fence(run);
  check_block(block, run->count, mark(run, run->peer));
  memset(block, 0, run->count * sizeof(double));
}

static void open_with_group(Run *run) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(run->comm, &all);
  MPI_Group_incl(all, 1, &run->peer, &run->group);
  MPI_Group_free(&all);
  open_window(run);
}

static void put_pscw(Run *run) {
  MPI_Win_post(run->group, 0, run->window);
  MPI_Win_start(run->group, 0, run->window);
  put(run, 0);
  MPI_Win_complete(run->window);
  MPI_Win_wait(run->window);
  check_block(run->exposed, run->count, mark(run, run->peer));
}

const Case one_sided_cases[] = {
    {"put-flush",
     put_flush,
     {8, 8 * K, 32 * K, 256 * K},
     open_locked,
     .close = unlock_after_puts},
    {"put-flush-created",
     put_flush,
     {8 * K},
     open_own_memory,
     .close = unlock_after_puts},
    {"get-flush", get_flush, {8, 8 * K, 256 * K}, open_locked, .close = unlock},
    {"accumulate-flush",
     accumulate_flush,
     {8, 64 * K},
     open_locked,
     .close = unlock_after_sums},
    {"put-lock", put_lock, {8}, open_window, .close = check_last_put},
    {"get-lock", get_lock, {8 * K}, .open = open_window},
    {"put-fence",
     put_fence,
     {8, 64 * K, M},
     open_fenced,
     .close = close_fenced},
    {"get-fence",
     get_fence,
     {8 * K, 192 * K},
     open_fenced,
     .close = close_fenced},
    {"accumulate-fence",
     accumulate_fence,
     {8 * K},
     open_fenced_zeros,
     .close = close_fenced},
    {"put-pscw", put_pscw, {8, 8 * K}, .open = open_with_group},
    {"fetch-and-op-long", count_up, {8}, open_locked, .close = unlock},
    {"fetch-and-op-double",
     fetch_and_op,
     {8},
     open_locked,
     .close = unlock_after_sums},
    {"compare-and-swap", compare_and_swap, {8}, open_locked, .close = unlock},
    {"get-accumulate",
     get_accumulate,
     {512},
     open_locked,
     .close = unlock_after_sums},
    {0},
};
