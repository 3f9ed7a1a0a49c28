// One rank's view of a window. Only that rank, its tasks and its inner teams use it; what they
// change at once is guarded by owner.lock. Other ranks see its Exposure.
#pragma once

#include "rma/epochs.h"
#include "rma/exposure.h"
#include "rma/hints.h"
#include "rma/kept_lock.h"

#include <deque>

namespace weft::rma {

class Window {
public:
  // Collective. Makes a window of one of the MPI_WIN_FLAVOR_* kinds and gives it its handle. `base`
  // is for MPI_WIN_FLAVOR_CREATE.
  static Window &create(Comm &parent, int flavor, void *base, MPI_Aint size,
                        MPI_Aint displacement_unit, MPI_Info info);
  // Collective.
  static void free(Window &window);

  // Throws MPI_ERR_WIN unless the caller may use the handle.
  WEFT_INLINE static Window &of(MPI_Win handle) {
    Window *window = handles_.find(handle);
    if (window == nullptr || &window->owner != current_rank()) [[unlikely]]
      check_handle_closely(handle, window);
    return *window;
  }
  // Null for a handle that is not in use.
  static const Window *peek(MPI_Win handle) { return handles_.find(handle); }

  // Throws MPI_ERR_RANK.
  WEFT_INLINE const Target &target(int rank) const {
    if (static_cast<std::size_t>(rank) >= targets.size()) [[unlikely]]
      comm->check_peer(rank, "target");
    return targets[rank];
  }
  const Target &self() const { return targets[exposure.rank]; }
  const TargetTable &table() const { return *exposure.table; }

  // The calling thread's queue for a target in another process, which is made on first use. The
  // caller holds no lock.
  OperationQueue &queue_to(const Target &target);
  // Accumulates keep their order, also between threads, so all take the first queue to a process.
  OperationQueue &queue_for_accumulates(const Target &target) {
    OperationQueue &own = queue_to(target);
    return orders_accumulates_ ? *own.first_to_process : own;
  }
  OperationQueue *newest_queue_to(int process) const { return newest_queues_.get(process); }
  // The queues made so far are linked through OperationQueue::older. The acquire pairs with the
  // release in add_queue().
  OperationQueue *newest_queue() const { return newest_queue_.load(std::memory_order_acquire); }

  // For calls that a program may repeat until another rank has done something.
  WEFT_INLINE void let_others_proceed() {
    static WEFT_THREAD_LOCAL unsigned polls = 0;
    if (++polls % 32 == 0)
      progress_and_give_way();
  }
  void progress_and_give_way();

  Rank &owner;
  std::span<const Target> targets;
  Epochs epochs;
  std::atomic<bool> all_take_locks = false; // as LockKinds has said
  const int flavor;
  const std::shared_ptr<Comm> comm; // private to the window
  MPI_Win handle = MPI_WIN_NULL;
  std::atomic<MPI_Errhandler> error_handler = MPI_ERRHANDLER_NULL; // until one is set
  Attributes attributes{ObjectKind::Window, owner.lock};
  WindowHints hints;
  std::string name;
  // What MPI_Win_get_attr points to.
  struct {
    MPI_Aint size;
    int displacement_unit;
    int flavor;
    int model = MPI_WIN_UNIFIED;
  } predefined{};
  // The messages of an epoch of MPI_Win_post that are not known to be complete.
  std::deque<Request> handshakes;
  std::shared_ptr<KeptLock> kept_lock; // null in a job on one node
  Exposure exposure;

private:
  Window(Comm &parent, int flavor, WindowHints hints);

  WEFT_COLD static void check_handle_closely(MPI_Win handle, const Window *window);
  OperationQueue *find_queue(const Endpoint &endpoint, int process) const;
  WEFT_COLD OperationQueue &add_queue(Endpoint &endpoint, const Target &target);

  static inline constinit HandleTable<Window, MPI_WIN_NULL> handles_;

  const bool orders_accumulates_;
  std::vector<std::shared_ptr<OperationQueue>> queues_;
  SparseTable<OperationQueue *> newest_queues_; // by process
  std::atomic<OperationQueue *> newest_queue_ = nullptr;
};

} // namespace weft::rma
