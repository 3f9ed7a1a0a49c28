// Misuse gets its class and a text that names the cause, and does no harm.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2" %t

#include "Inputs/windows.h"

#define EXPECT_REFUSAL(call, expected_class, words)                            \
  EXPECT(is_error(call, expected_class, words))

static int is_error(int code, int expected_class, const char *words) {
  char text[MPI_MAX_ERROR_STRING];
  int found_class, length;
  MPI_Error_class(code, &found_class);
  MPI_Error_string(code, text, &length);
  if (found_class == expected_class && strstr(text, words) != NULL)
    return 1;
  fprintf(stderr, "got class %d: %s\n", found_class, text);
  return 0;
}

enum { CELLS = 4, LARGE = 5000 };

static int put_to(Window *w, int target) {
  static const int one = 1;
  return MPI_Put(&one, 1, MPI_INT, target, w->start[target], 1, MPI_INT,
                 w->win);
}

static void epochs(Window *w) {
  const int sync = MPI_ERR_RMA_SYNC;
  MPI_Win win = w->win;
  int flag;
  EXPECT_REFUSAL(put_to(w, 0), sync, "no access epoch");
  EXPECT_REFUSAL(MPI_Win_flush(0, win), sync, "rank 0 is not locked");
  EXPECT_REFUSAL(MPI_Win_flush_all(win), sync, "no rank is locked");
  EXPECT_REFUSAL(MPI_Win_unlock(1, win), sync, "rank 1 is not locked");
  EXPECT_REFUSAL(MPI_Win_unlock_all(win), sync, "no epoch of MPI_Win_lock_all");
  EXPECT_REFUSAL(MPI_Win_complete(win), sync, "no epoch of MPI_Win_start");
  EXPECT_REFUSAL(MPI_Win_wait(win), sync, "no epoch of MPI_Win_post");
  EXPECT_REFUSAL(MPI_Win_test(win, &flag), sync, "no epoch of MPI_Win_post");

  MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, win);
  EXPECT_REFUSAL(MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, win), sync, "2 already");
  EXPECT_REFUSAL(put_to(w, 3), sync, "rank 3 is not locked");
  EXPECT_REFUSAL(MPI_Win_lock_all(0, win), sync, "rank 2 is still locked");
  EXPECT_REFUSAL(MPI_Win_fence(0, win), sync, "rank 2 is still locked");
  EXPECT_REFUSAL(MPI_Win_free(&win), sync, "rank 2 is still locked");
  MPI_Win_unlock(2, win);

  MPI_Win_post(MPI_GROUP_EMPTY, 0, win);
  MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
  EXPECT_REFUSAL(MPI_Win_post(MPI_GROUP_EMPTY, 0, win), sync, "MPI_Win_wait");
  EXPECT_REFUSAL(put_to(w, 1), sync, "rank 1 is not in the group");
  EXPECT_REFUSAL(MPI_Win_lock_all(0, win), sync, "MPI_Win_complete");
  MPI_Win_complete(win);
  EXPECT_REFUSAL(MPI_Win_free(&win), sync, "MPI_Win_wait");
  MPI_Win_wait(win);

  MPI_Win_fence(0, win);
  EXPECT(put_to(w, w->right) == MPI_SUCCESS);
  EXPECT_REFUSAL(MPI_Win_lock_all(0, win), sync, "another fence");
  EXPECT_REFUSAL(MPI_Win_free(&win), sync, "another fence");
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  EXPECT_REFUSAL(put_to(w, 0), sync, "no access epoch");

  EXPECT_REFUSAL(MPI_Win_fence(MPI_MODE_NOCHECK, win), MPI_ERR_ASSERT, "0x400");
  EXPECT_REFUSAL(MPI_Win_lock(7, 0, 0, win), MPI_ERR_LOCKTYPE, "lock type 7");
  EXPECT_REFUSAL(MPI_Win_lock(MPI_LOCK_SHARED, 4, 0, win), MPI_ERR_RANK,
                 "0..3");
  EXPECT_REFUSAL(MPI_Win_post(MPI_GROUP_NULL, 0, win), MPI_ERR_GROUP, "NULL");
}

static void ignore(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)in, (void)inout, (void)count, (void)type;
}

static void arguments(Window *w) {
  MPI_Win win = w->win;
  const MPI_Aint at = w->start[1];
  int x[2] = {0}, y[2];
  MPI_Op own;
  MPI_Op_create(ignore, 1, &own);
  MPI_Datatype mixed;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4},
                         (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &mixed);
  MPI_Type_commit(&mixed);
#define ACCUMULATE(from, to, op)                                               \
  MPI_Accumulate(x, 1, from, 1, at, 1, to, op, win)

  EXPECT_REFUSAL(MPI_Put(x, 1, MPI_INT, 4, 0, 1, MPI_INT, win), MPI_ERR_RANK,
                 "target 4 is outside 0..3");
  EXPECT_REFUSAL(MPI_Put(x, 1, MPI_INT, 1, at, -1, MPI_INT, win), MPI_ERR_COUNT,
                 "-1");
  EXPECT_REFUSAL(MPI_Put(x, 2, MPI_INT, 1, at, 1, MPI_INT, win),
                 MPI_ERR_TRUNCATE,
                 "origin's 8 bytes do not fit the target's 4");
  EXPECT_REFUSAL(MPI_Get(NULL, 1, MPI_INT, 1, at, 1, MPI_INT, win),
                 MPI_ERR_BUFFER, "null");
  EXPECT_REFUSAL(ACCUMULATE(MPI_INT, MPI_INT, own), MPI_ERR_OP, "predefined");
  EXPECT_REFUSAL(ACCUMULATE(MPI_INT, MPI_INT, MPI_NO_OP), MPI_ERR_OP, "fetch");
  EXPECT_REFUSAL(ACCUMULATE(MPI_FLOAT, MPI_FLOAT, MPI_BOR), MPI_ERR_OP,
                 "MPI_BOR is not defined for MPI_FLOAT");
  EXPECT_REFUSAL(ACCUMULATE(MPI_FLOAT, MPI_INT, MPI_SUM), MPI_ERR_TYPE,
                 "origin consists of MPI_FLOAT, but the target of MPI_INT");
  EXPECT_REFUSAL(ACCUMULATE(mixed, mixed, MPI_SUM), MPI_ERR_TYPE, "several");
  EXPECT_REFUSAL(MPI_Fetch_and_op(x, y, mixed, 1, at, MPI_SUM, win),
                 MPI_ERR_TYPE, "must be predefined");
  EXPECT_REFUSAL(MPI_Compare_and_swap(x, x + 1, y, MPI_FLOAT, 1, at, win),
                 MPI_ERR_TYPE, "MPI_FLOAT");
  MPI_Op_free(&own);
  MPI_Type_free(&mixed);
}

/* A dynamic window in another process reports at the next flush. */
static int or_flush(int code, Window *w) {
  return code != MPI_SUCCESS ? code : MPI_Win_flush_all(w->win);
}

static void ranges(Window *w) {
  static const int large[LARGE];
  MPI_Win win = w->win;
  const int to = w->right, range = MPI_ERR_RMA_RANGE;
  const char *words = w->flavor == DYNAMIC ? "has attached" : "the 16 bytes";
  const MPI_Aint last = w->start[to] + (CELLS - 1) * sizeof(int);
  int x[2];
  EXPECT_REFUSAL(
      or_flush(MPI_Put(large, 1, MPI_INT, to, last + 1, 1, MPI_INT, win), w),
      range, words);
  EXPECT_REFUSAL(
      or_flush(MPI_Put(large, LARGE, MPI_INT, to, last, LARGE, MPI_INT, win),
               w),
      range, words);
  EXPECT_REFUSAL(or_flush(MPI_Get(x, 2, MPI_INT, to, last, 2, MPI_INT, win), w),
                 range, words);
  EXPECT(or_flush(MPI_Get(x, 1, MPI_INT, to, last, 1, MPI_INT, win), w) ==
         MPI_SUCCESS);
  if (w->flavor == DYNAMIC) {
    char *inside = (char *)w->base + 4;
    EXPECT_REFUSAL(MPI_Win_attach(win, inside, 4), MPI_ERR_RMA_ATTACH,
                   "overlap");
    EXPECT_REFUSAL(MPI_Win_detach(win, inside), MPI_ERR_BASE, "no memory");
  } else {
    EXPECT_REFUSAL(MPI_Get(x, 1, MPI_INT, to, -4, 1, MPI_INT, win),
                   MPI_ERR_DISP, "-4 is negative");
    EXPECT_REFUSAL(MPI_Win_attach(win, x, 4), MPI_ERR_RMA_FLAVOR, "dynamic");
  }
}

static void creation(MPI_Comm comm, int rank) {
  MPI_Win win;
  void *base;
  const MPI_Aint too_much = rank == 2 ? (MPI_Aint)1 << 55 : 8;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  EXPECT_REFUSAL(MPI_Win_create(&win, -1, 1, MPI_INFO_NULL, comm, &win),
                 MPI_ERR_SIZE, "-1 is negative");
  EXPECT_REFUSAL(MPI_Win_allocate(8, 0, MPI_INFO_NULL, comm, &base, &win),
                 MPI_ERR_DISP, "must be positive");
  EXPECT_REFUSAL(
      MPI_Win_allocate(too_much, 1, MPI_INFO_NULL, comm, &base, &win),
      MPI_ERR_NO_MEM, "rank 2 cannot allocate");
  EXPECT_REFUSAL(
      MPI_Win_allocate_shared(too_much, 1, MPI_INFO_NULL, comm, &base, &win),
      MPI_ERR_NO_MEM, "cannot get");
}

static void test(Window *w) {
  MPI_Win_set_errhandler(w->win, MPI_ERRORS_RETURN);
  epochs(w);
  MPI_Win_lock_all(0, w->win);
  arguments(w);
  ranges(w);
  settle(w);
  EXPECT(memcmp(w->base, (int[CELLS]){1}, sizeof(int[CELLS])) == 0);
  EXPECT(MPI_Win_unlock_all(w->win) == MPI_SUCCESS);
  if (w->flavor == CREATE)
    creation(w->comm, w->rank);
}

int main(void) { return run_on_each_flavor(test, CELLS * sizeof(int)); }
