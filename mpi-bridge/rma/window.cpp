#include "rma/window.h"

#include "base/causality.h"
#include "coll/basic.h"
#include "comm/lookup.h"
#include "derive/duplicate.h"
#include "net/network.h"
#include "p2p/wait.h"
#include "rma/completion.h"
#include "rma/message_handler.h"
#include "rma/setup.h"

namespace weft::rma {

Window::Window(Comm &parent, int flavor, WindowHints hints)
    : owner(parent.owner), epochs(parent.size), flavor(flavor), comm(private_duplicate(parent)),
      hints(std::move(hints)), kept_lock(has_network() ? std::make_shared<KeptLock>() : nullptr),
      exposure(comm->group, comm->rank, comm->route(0, 0, Subcontext::OneSided).envelope.context,
               flavor == MPI_WIN_FLAVOR_DYNAMIC),
      orders_accumulates_(this->hints.orders_accumulates()), newest_queues_(process.size) {
  if (comm->group->leaders().size() > 1)
    register_message_handler();
}

Window &Window::create(Comm &parent, int flavor, void *base, MPI_Aint size,
                       MPI_Aint displacement_unit, MPI_Info info) {
  if (parent.is_inter())
    fail(MPI_ERR_COMM, "a window needs an intracommunicator; see MPI_Intercomm_merge");
  if (size < 0)
    fail(MPI_ERR_SIZE, "size %ld is negative", size);
  if (displacement_unit <= 0)
    fail(MPI_ERR_DISP, "the displacement unit is %ld, but must be positive", displacement_unit);
  if (flavor == MPI_WIN_FLAVOR_CREATE && base == nullptr && size != 0)
    fail(MPI_ERR_ARG, "the base is a null pointer, but the size is %ld", size);
  WindowHints hints;
  hints.update(info);

  std::unique_ptr<Window> window(new Window(parent, flavor, std::move(hints)));
  set_up_window(*window->comm, window->exposure, flavor, base, window->hints.request_for(size),
                displacement_unit);
  window->targets = window->table().targets;
  window->predefined = {
      size, displacement_unit <= INT32_MAX ? static_cast<int>(displacement_unit) : MPI_UNDEFINED,
      flavor};
  window->handle = handles_.add(window.get(), "windows");
  return *window.release();
}

void Window::free(Window &window) {
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.check_all_closed();
    if (window.kept_lock != nullptr)
      window.kept_lock->release();
  }
  complete_all_operations(window, Completion::AtTarget);
  window.attributes.remove_all(window.handle);
  // Each rank's operations have ended, so after this nobody refers to the window.
  coll::barrier(*window.comm);
  target_served.takes_effect();
  handles_.remove(window.handle);
  delete &window;
}

void Window::check_handle_closely(MPI_Win handle, const Window *window) {
  if (window == nullptr)
    fail(MPI_ERR_WIN, "%#x is not a window, or has been freed", handle);
  bool is_own = false;
  try {
    is_own = may_act_as(window->owner);
  } catch (const Error &) {
    fail(MPI_ERR_WIN,
         "window %#x belongs to a thread rank, and is used outside that rank's regions", handle);
  }
  if (!is_own)
    fail(MPI_ERR_WIN,
         "window %#x belongs to its rank %d, which is another thread; each rank must keep the "
         "handle that it was given, for example in a variable declared inside the region",
         handle, window->comm->rank);
}

OperationQueue *Window::find_queue(const Endpoint &endpoint, int process) const {
  OperationQueue *queue = newest_queue_to(process);
  while (queue != nullptr && &queue->owner != &endpoint)
    queue = queue->older_to_process;
  return queue;
}

OperationQueue &Window::queue_to(const Target &target) {
  Endpoint &endpoint = owner.own_endpoint();
  OperationQueue *const known = find_queue(endpoint, target.process);
  return known != nullptr ? *known : add_queue(endpoint, target);
}

OperationQueue &Window::add_queue(Endpoint &endpoint, const Target &target) {
  const auto queue = std::make_shared<OperationQueue>(endpoint, exposure, target);
  if (target.is_on_node() && &endpoint != &owner.main)
    queue->ask_for_service();
  const ObjectSection section(owner.lock);
  // Several threads use the main endpoint, and a task may have run meanwhile.
  if (OperationQueue *const known = find_queue(endpoint, target.process))
    return *known;
  queues_.push_back(queue);
  queue->older = newest_queue();
  queue->older_to_process = newest_queue_to(target.process);
  if (queue->older_to_process != nullptr)
    queue->first_to_process = queue->older_to_process->first_to_process;
  newest_queues_.set(target.process, queue.get());
  newest_queue_.store(queue.get(), std::memory_order_release);
  return *queue;
}

void Window::progress_and_give_way() {
  const CallPause pause;
  Endpoint *const own = owner.is_shared() ? owner.known_own_endpoint() : nullptr;
  if (Endpoint &endpoint = own != nullptr ? *own : owner.main; !progress(endpoint))
    note_fruitless_test(endpoint, true);
}

} // namespace weft::rma
