#include "runtime/runtime.h"

#include "host/keyvals.h"
#include "host/lifecycle.h"
#include "host/node.h"
#include "net/network.h"
#include "p2p/progress.h"
#include "progress/progress_thread.h"
#include "runtime/parent.h"
#include "shm/node.h"

#include <thread>
#include <unistd.h>

namespace weft {
namespace {

// The progress thread, if there is one, looks after the ranks.
void wait_for_other_processes() {
  const CallPause pause;
  static unsigned idle_turns = 0;
  if (progress_elsewhere())
    idle_turns = 0;
  else if (++idle_turns < 1000)
    yield_core();
  else
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

void require_closed_regions() {
  for (const Parent *parent : Parent::all())
    if (parent->is_claimed() && (parent->activation != Activation::Threadcomm || current_rank()))
      fatal("MPI_Finalize is called inside the region at %s; call it after the region",
            parent->where);
}

} // namespace

void Runtime::start(int *argc, char ***argv, int required,
                    std::initializer_list<Subsystem *> subsystems) {
  try {
    settings = parse_settings(environ);
    subsystems_ = subsystems;
    NetworkStart network;
    host::start_library(argc, argv, required);
    tag_upper_bound = host::predefined_attribute(MPI_TAG_UB).value_or(tag_upper_bound);
    shm::join_node(node_identity());
    for (Subsystem *subsystem : subsystems_)
      subsystem->start();
    network.open();
  } catch (const std::exception &) {
    fatal("%s", current_error().what());
  }
}

int Runtime::finalize() {
  require_closed_regions();
  {
    const CallPause pause;
    host::delete_final_attributes();
  }
  try {
    shut_down();
  } catch (const std::exception &) {
    fatal("MPI_Finalize: %s", current_error().what());
  }
  return host::finalize_library();
}

void Runtime::shut_down() {
  for (Parent *parent : Parent::all())
    parent->delete_attributes();
  for (Subsystem *subsystem : subsystems_)
    subsystem->begin_shutdown();
  drain_network(wait_for_other_processes);
  stop_progress_thread();
  for (Subsystem *subsystem : subsystems_)
    subsystem->stop();
  process.stage = Stage::Finalized;
  close_network();
}

void Runtime::announce_dissolution(const Parent &parent) const {
  for (Subsystem *subsystem : subsystems_)
    subsystem->on_dissolve(parent);
}

} // namespace weft
