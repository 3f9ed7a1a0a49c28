// A rank that is an ordinary process leaves these calls to the library, and gets one of its
// intercommunicators.

#include "api/dynamic_processes.h"

#include "api/entry.h"
#include "coll/basic.h"
#include "comm/error_handler.h"
#include "host/dynamic_processes.h"
#include "host/library_progress.h"
#include "runtime/program_ranks.h"

namespace weft::api {
namespace {

// The highest that every MPI allows.
constexpr Context highest_portable_tag = 32767;

void require_ordinary_process(const Rank &rank) {
  if (rank.program == nullptr)
    refuse();
  if (&rank != rank_of_process())
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "this rank shares its address space, and cannot reach other jobs; start it with "
         "'weftexec -processes', or with 'weftrun -t 1'");
}

template <class Call> void join_other_job(Comm &comm, MPI_Comm *result, Call call) {
  require_ordinary_process(comm.owner);
  MPI_Comm &intercomm = required(result, "the new communicator");
  if (comm.is_inter())
    fail(MPI_ERR_COMM, "the communicator must be an intracommunicator");
  std::vector<int> processes(comm.size);
  for (int rank = 0; rank < comm.size; ++rank)
    processes[rank] = comm.peers[rank].process;
  const MPI_Errhandler handler = handler_of(comm);
  keep_library_moving();
  const BlockedOutside blocked;
  intercomm =
      call(host::LocalSide(processes, static_cast<int>(comm.context % highest_portable_tag)));
  host::set_handler(intercomm, handler);
}

} // namespace

void keep_library_moving() {
  host::library_has_lasting_work = true;
  host::start_driving_library(MPI_COMM_SELF);
}

bool try_intercomm_to_other_job(Comm &local, int leader, MPI_Comm peer, int remote_leader, int tag,
                                MPI_Comm &result) {
  if (&local.owner != rank_of_process())
    return false;
  // Only the leader's peer communicator means anything.
  bool is_librarys =
      local.rank == leader && is_host_handle(peer, MPI_COMM_NULL) && peek_comm(peer) == nullptr;
  coll::broadcast_bytes(local, &is_librarys, sizeof is_librarys, leader);
  if (is_librarys)
    join_other_job(local, &result, [&](const host::LocalSide &side) {
      return side.face(leader, peer, remote_leader, tag);
    });
  return is_librarys;
}

void Comm_spawn_multiple(int count, char *array_of_commands[], char **array_of_argv[],
                         const int array_of_maxprocs[], const MPI_Info array_of_info[], int root,
                         Comm &comm, MPI_Comm *intercomm, int array_of_errcodes[]) {
  join_other_job(comm, intercomm, [&](const host::LocalSide &side) {
    return side.spawn(count, array_of_commands, array_of_argv, array_of_maxprocs, array_of_info,
                      root, array_of_errcodes);
  });
}

void Comm_spawn(const char *command, char *argv[], int maxprocs, MPI_Info info, int root,
                Comm &comm, MPI_Comm *intercomm, int array_of_errcodes[]) {
  Comm_spawn_multiple(1, const_cast<char **>(&command), &argv, &maxprocs, &info, root, comm,
                      intercomm, array_of_errcodes);
}

void Comm_accept(const char *port_name, MPI_Info info, int root, Comm &comm, MPI_Comm *newcomm) {
  join_other_job(comm, newcomm,
                 [&](const host::LocalSide &side) { return side.accept(port_name, info, root); });
}

void Comm_connect(const char *port_name, MPI_Info info, int root, Comm &comm, MPI_Comm *newcomm) {
  join_other_job(comm, newcomm,
                 [&](const host::LocalSide &side) { return side.connect(port_name, info, root); });
}

int Comm_join(int /*fd*/, MPI_Comm * /*intercomm*/) {
  if (const Rank *rank = current_rank()) {
    require_ordinary_process(*rank);
    keep_library_moving();
  }
  return pass_to_host;
}

} // namespace weft::api
