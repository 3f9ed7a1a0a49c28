// Synchronisation on windows.

#include "api/entry.h"
#include "comm/group_handle.h"
#include "rma/active.h"
#include "rma/completion.h"
#include "rma/passive.h"

namespace weft::api {

using rma::Completion;
using rma::Window;

namespace {

void check_modes(int modes, int allowed, const char *names) {
  if ((modes & ~allowed) != 0)
    fail(MPI_ERR_ASSERT, "assertion %#x is not allowed; this call takes 0 or %s", modes, names);
}

bool is_unchecked(int modes) {
  check_modes(modes, MPI_MODE_NOCHECK, "MPI_MODE_NOCHECK");
  return modes != 0;
}

WEFT_INLINE void flush(int rank, MPI_Win win, Completion where) {
  Window &window = Window::of(win);
  if (rank == MPI_PROC_NULL)
    return;
  const rma::Target &target = window.target(rank);
  window.epochs.check_passive(rank);
  rma::complete_operations(window, target, where);
  window.let_others_proceed();
  rma::report_range_errors(window);
}

void flush_all(MPI_Win win, Completion where) {
  Window &window = Window::of(win);
  window.epochs.check_passive();
  rma::complete_all_operations(window, where);
  window.let_others_proceed();
  rma::report_range_errors(window);
}

} // namespace

void Win_fence(int assert, MPI_Win win) {
  Window &window = Window::of(win);
  check_modes(assert, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED,
              "any of MPI_MODE_NOSTORE, _NOPUT, _NOPRECEDE and _NOSUCCEED");
  rma::fence(window, assert);
}

void Win_post(MPI_Group group, int assert, MPI_Win win) {
  Window &window = Window::of(win);
  check_modes(assert, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT,
              "any of MPI_MODE_NOCHECK, _NOSTORE and _NOPUT");
  rma::post(window, *group_of(group));
}

void Win_start(MPI_Group group, int assert, MPI_Win win) {
  Window &window = Window::of(win);
  check_modes(assert, MPI_MODE_NOCHECK, "MPI_MODE_NOCHECK");
  rma::start(window, *group_of(group));
}

void Win_complete(MPI_Win win) { rma::complete(Window::of(win)); }

void Win_wait(MPI_Win win) {
  Window &window = Window::of(win);
  wait_until(window.owner.main, [&] { return rma::try_end_exposure(window); });
}

void Win_test(MPI_Win win, int *flag) {
  Window &window = Window::of(win);
  int &ended = required(flag, "flag");
  ended = rma::try_end_exposure(window) ? 1 : 0;
  if (ended == 0) {
    window.progress_and_give_way();
    ended = rma::try_end_exposure(window) ? 1 : 0;
  }
}

void Win_lock(int lock_type, int rank, int assert, MPI_Win win) {
  Window &window = Window::of(win);
  if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
    fail(MPI_ERR_LOCKTYPE, "lock type %d is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE",
         lock_type);
  const bool unchecked = is_unchecked(assert);
  if (rank != MPI_PROC_NULL)
    rma::lock(window, window.target(rank), lock_type == MPI_LOCK_EXCLUSIVE, unchecked);
}

void Win_unlock(int rank, MPI_Win win) {
  Window &window = Window::of(win);
  if (rank != MPI_PROC_NULL)
    rma::unlock(window, window.target(rank));
  window.let_others_proceed();
}

void Win_lock_all(int assert, MPI_Win win) { rma::lock_all(Window::of(win), is_unchecked(assert)); }

void Win_unlock_all(MPI_Win win) {
  Window &window = Window::of(win);
  rma::unlock_all(window);
  window.let_others_proceed();
}

void Win_flush(int rank, MPI_Win win) { flush(rank, win, Completion::AtTarget); }

void Win_flush_local(int rank, MPI_Win win) { flush(rank, win, Completion::AtOrigin); }

void Win_flush_all(MPI_Win win) { flush_all(win, Completion::AtTarget); }

void Win_flush_local_all(MPI_Win win) { flush_all(win, Completion::AtOrigin); }

void Win_sync(MPI_Win win) {
  Window::of(win).progress_and_give_way();
  rma::order_memory();
}

} // namespace weft::api
