#include "runtime/runtime.h"

#include "comm/type_attributes.h"
#include "host/communicators.h"
#include "host/keyvals.h"
#include "host/lifecycle.h"
#include "host/node.h"
#include "host/sessions.h"
#include "net/network.h"
#include "p2p/progress.h"
#include "progress/progress_thread.h"
#include "runtime/library_start.h"
#include "runtime/parent.h"
#include "runtime/program_ranks.h"
#include "runtime/thread_names.h"
#include "shm/node.h"

#include <algorithm>
#include <unistd.h>

namespace weft {
namespace {

// The progress thread, if there is one, looks after the ranks.
void wait_for_other_processes() {
  const CallPause pause;
  static Backoff backoff;
  if (progress_elsewhere())
    backoff = {};
  else
    backoff.pause();
}

std::optional<Error> read_settings() {
  try {
    settings = parse_settings(environ);
    return std::nullopt;
  } catch (const Error &error) {
    return error;
  }
}

// The checks are collective, so one process that asks for them turns them on in all.
void agree_on_checks() {
  std::vector<char> wishes(process.size);
  host::allgather_world(&settings.check, sizeof settings.check, wishes.data());
  settings.check = std::ranges::any_of(wishes, std::identity());
}

void finalize_at_exit(int status, void *starter) {
  if (status == 0 && runtime.awaits_mpi_init() && !host::has_open_session() &&
      getpid() == *static_cast<const pid_t *>(starter))
    runtime.finalize();
}

void require_closed_regions() {
  for (const Parent *parent : Parent::all())
    if (parent->is_claimed() && (parent->activation != Activation::Threadcomm || current_rank()))
      fatal("MPI_Finalize is called inside the region at %s; call it after the region",
            parent->where);
}

} // namespace

void Runtime::compose(std::initializer_list<Subsystem *> subsystems) {
  const std::lock_guard guard(starting_);
  if (subsystems_.empty())
    subsystems_ = subsystems;
}

void Runtime::start(int *argc, char ***argv, int required) {
  if (awaits_mpi_init_.exchange(false))
    return;
  try {
    const std::optional<Error> bad_setting = read_settings();
    const LibraryStart start;
    NetworkStart network;
    host::start_library(argc, argv, required);
    // Only now can the other processes be ended too; they would wait for this one.
    if (bad_setting)
      throw Error(*bad_setting);
    if (process.rank == 0)
      for (const std::string &doubt : find_misspelt_settings(environ))
        warn("%s", doubt.c_str());
    tag_upper_bound = host::predefined_attribute(MPI_TAG_UB).value_or(tag_upper_bound);
    agree_on_checks();
    shm::join_node(node_identity());
    for (Subsystem *subsystem : subsystems_)
      subsystem->start();
    network.open();
  } catch (const std::exception &) {
    fatal("%s", current_error().what());
  }
}

void Runtime::start_for_session(const char *what, MPI_Comm parent) {
  const std::lock_guard guard(starting_);
  if (process.stage != Stage::BeforeInit)
    return;
  if (host::size_of(parent) != host::session_world_size())
    fatal("%s: without MPI_Init, the parent of the first region must hold all %d processes of "
          "mpi://WORLD; use such a parent first, or call MPI_Init",
          what, host::session_world_size());
  start(nullptr, nullptr, MPI_THREAD_MULTIPLE);
  awaits_mpi_init_ = true;
  static pid_t starter = getpid();
  on_exit(finalize_at_exit, &starter);
}

int Runtime::finalize() {
  close_program_ranks();
  require_closed_regions();
  report_missing_thread_ranks();
  {
    const CallPause pause;
    host::delete_final_attributes();
    delete_predefined_type_attributes();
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
  // Until all have come, a subsystem may start to send. Draining could miss such a message.
  if (process.size > 1) {
    start_progress_thread(); // on one node, only it hears the others' questions
    std::vector<char> all(process.size);
    for (host::Allgather meeting(MPI_COMM_WORLD, "", 1, all.data()); !meeting.has_finished();) {
      for (Subsystem *subsystem : subsystems_)
        subsystem->still_waiting_to_shut_down();
      wait_for_other_processes();
    }
  }
  stop_steering();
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
