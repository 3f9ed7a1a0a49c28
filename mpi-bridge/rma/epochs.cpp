#include "rma/epochs.h"

#include "base/error.h"

#include <mpi.h>

namespace weft::rma {

void Epochs::check_all_closed() const {
  check_no_access();
  check_not_exposed();
}

void Epochs::fence(bool opens) {
  if (access() != Access::FenceUsed)
    check_no_access();
  check_not_exposed();
  set(opens ? Access::FenceUnused : Access::None);
}

void Epochs::start(std::vector<int> targets) {
  check_no_access();
  epoch_targets_ = std::move(targets);
  for (const int target : epoch_targets_)
    set(target, Hold::Started);
  set(Access::Started);
}

std::vector<int> Epochs::complete() {
  if (access() != Access::Started)
    fail(MPI_ERR_RMA_SYNC, "there is no epoch of MPI_Win_start to complete");
  for (const int target : epoch_targets_)
    set(target, Hold::None);
  set(Access::None);
  return std::exchange(epoch_targets_, {});
}

void Epochs::post() {
  if (access() == Access::FenceUsed)
    fail_still_open();
  check_not_exposed();
  exposed_ = true;
}

void Epochs::check_posted() const {
  if (!exposed_)
    fail(MPI_ERR_RMA_SYNC, "there is no epoch of MPI_Win_post to end");
}

void Epochs::begin_lock(int target) {
  if (access() != Access::Locks)
    check_no_access();
  if (hold(target) != Hold::None)
    fail(MPI_ERR_RMA_SYNC, "this rank has locked rank %d already; call MPI_Win_unlock first",
         target);
  set(target, Hold::Changing);
  ++locks_;
  set(Access::Locks);
}

Epochs::Hold Epochs::begin_unlock(int target) {
  if (access() == Access::AllLocked)
    fail_still_open();
  if (!is_locked(target))
    fail_not_locked(target);
  const Hold held = hold(target);
  set(target, Hold::Changing);
  return held;
}

void Epochs::settle(int target, Hold hold) {
  set(target, hold);
  if (hold == Hold::None && --locks_ == 0)
    set(Access::None);
}

void Epochs::lock_all() {
  check_no_access();
  hold_on_all_ = Hold::Unchecked;
  set(Access::AllLocked);
}

Epochs::Hold Epochs::unlock_all() {
  if (access() != Access::AllLocked)
    fail(MPI_ERR_RMA_SYNC, "there is no epoch of MPI_Win_lock_all to end");
  set(Access::None);
  return hold_on_all_;
}

void Epochs::fail_no_access(int target) const {
  if (access() == Access::Started)
    fail(MPI_ERR_RMA_SYNC, "rank %d is not in the group that MPI_Win_start was given", target);
  if (access() == Access::Locks)
    fail_not_locked(target);
  fail(MPI_ERR_RMA_SYNC, "no access epoch is open on the window; call MPI_Win_fence, "
                         "MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all first");
}

void Epochs::check_no_access() const {
  if (access() > Access::FenceUnused)
    fail_still_open();
}

void Epochs::check_not_exposed() const {
  if (exposed_)
    fail(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post is still open; end it with MPI_Win_wait");
}

void Epochs::fail_still_open() const {
  if (access() == Access::FenceUsed)
    fail(MPI_ERR_RMA_SYNC, "operations have been issued since the last MPI_Win_fence; end their "
                           "epoch with another fence");
  if (access() == Access::Started)
    fail(MPI_ERR_RMA_SYNC,
         "the epoch of MPI_Win_start is still open; end it with MPI_Win_complete");
  if (access() == Access::AllLocked)
    fail(MPI_ERR_RMA_SYNC,
         "the epoch of MPI_Win_lock_all is still open; end it with MPI_Win_unlock_all");
  int target = 0;
  while (hold(target) == Hold::None)
    ++target;
  fail(MPI_ERR_RMA_SYNC, "rank %d is still locked; end that epoch with MPI_Win_unlock", target);
}

void Epochs::fail_not_passive() {
  fail(MPI_ERR_RMA_SYNC, "no rank is locked; call MPI_Win_lock or MPI_Win_lock_all first");
}

void Epochs::fail_not_locked(int target) {
  fail(MPI_ERR_RMA_SYNC, "rank %d is not locked; call MPI_Win_lock or MPI_Win_lock_all first",
       target);
}

} // namespace weft::rma
