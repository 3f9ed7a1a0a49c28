// Spawn, connect and accept, which the library does for ranks that are whole processes.
#pragma once

#include <mpi.h>
#include <span>

namespace weft::host {

// The library's communicator of some processes of MPI_COMM_WORLD, for the length of one call.
// Failures are thrown, and each call returns an intercommunicator of the library's.
class LocalSide {
public:
  // Collective over `processes`. Those made at the same time must differ in `tag`.
  LocalSide(std::span<const int> processes, int tag);
  ~LocalSide();
  LocalSide(const LocalSide &) = delete;
  LocalSide &operator=(const LocalSide &) = delete;

  MPI_Comm spawn(int count, char **commands, char ***arguments, const int *maxprocs,
                 const MPI_Info *infos, int root, int *errors) const;
  MPI_Comm accept(const char *port, MPI_Info info, int root) const;
  MPI_Comm connect(const char *port, MPI_Info info, int root) const;
  // MPI_Intercomm_create.
  MPI_Comm face(int leader, MPI_Comm peer, int remote_leader, int tag) const;

private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

void set_handler(MPI_Comm comm, MPI_Errhandler handler);

// Whether another job has spawned this one.
bool has_parent_job();

} // namespace weft::host
