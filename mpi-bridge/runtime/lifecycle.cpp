#include "runtime/lifecycle.h"

#include "diagnostics/deadlock_check.h"
#include "diagnostics/entry_check.h"
#include "diagnostics/stats.h"
#include "diagnostics/watchdog.h"
#include "host/mpich.h"
#include "host/node.h"
#include "net/network.h"
#include "net/vci_reservation.h"
#include "openmp/hooks.h"
#include "openmp/on_demand.h"
#include "p2p/progress_thread.h"

#include <thread>
#include <unistd.h>

namespace weft {
namespace {

void describe_process() {
  int *tag_limit = nullptr;
  int found = 0;
  check(mpich.Comm_rank(MPI_COMM_WORLD, &process.rank));
  check(mpich.Comm_size(MPI_COMM_WORLD, &process.size));
  check(mpich.Comm_dup(MPI_COMM_SELF, &process.self));
  check(mpich.Comm_set_errhandler(process.self, MPI_ERRORS_RETURN));
  check(mpich.Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void *>(&tag_limit), &found));
  tag_upper_bound = *tag_limit;
}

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

// Not from an attribute callback of MPI_COMM_SELF: by then MPICH has turned its locks off.
void shut_down() {
  try {
    for (Parent *parent : Parent::all())
      parent->delete_attributes();
    begin_final_entry_checks();
    drain_network(wait_for_other_processes);
    stop_progress_thread();
    report_stats();
    process.stage = Stage::Finalized;
    close_network();
    check(mpich.Comm_free(&process.self));
  } catch (const std::exception &) {
    fatal("MPI_Finalize: %s", current_error().what());
  }
}

} // namespace

int initialize(int *argc, char ***argv, int required, int *provided) {
  if (process.stage != Stage::BeforeInit)
    return mpich.Init_thread(argc, argv, MPI_THREAD_MULTIPLE, provided); // MPICH reports it
  try {
    settings = parse_settings(environ);
    const VciReservation vcis;
    const NodeCollectives node_collectives(required);
    check(mpich.Init_thread(argc, argv, MPI_THREAD_MULTIPLE, provided));
    describe_process();
    process.stage = Stage::Running;
    if (*provided != MPI_THREAD_MULTIPLE)
      fatal("this MPICH was built without MPI_THREAD_MULTIPLE, which Weft needs");
    discover_node(node_collectives);
    prepare_stats();
    start_entry_checks();
    start_deadlock_checks();
    open_network(vcis.count(), tag_upper_bound);
  } catch (const std::exception &) {
    fatal("%s", current_error().what());
  }
  enter_by_handle = enter_team_by_handle;
  wait_hooks.still_waiting = watch_mpi_wait;
  connect_openmp();
  return MPI_SUCCESS;
}

int finalize() {
  for (const Parent *parent : Parent::all())
    if (parent->is_claimed() && (parent->activation != Activation::Threadcomm || current_rank()))
      fatal("MPI_Finalize is called inside the region at %s; call it after the region",
            parent->where);
  if (process.stage == Stage::Running)
    shut_down();
  return mpich.Finalize();
}

} // namespace weft
