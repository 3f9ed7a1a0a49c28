#include "host/dynamic_processes.h"

#include "forwarding.h"

namespace weft::host {

LocalSide::LocalSide(std::span<const int> processes, int tag) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  check(mpich.Comm_group(MPI_COMM_WORLD, &world));
  check(mpich.Group_incl(world, static_cast<int>(processes.size()), processes.data(), &group));
  const int code = mpich.Comm_create_group(MPI_COMM_WORLD, group, tag, &comm_);
  mpich.Group_free(&group);
  mpich.Group_free(&world);
  check(code);
  check(mpich.Comm_set_errhandler(comm_, MPI_ERRORS_RETURN));
}

LocalSide::~LocalSide() { mpich.Comm_free(&comm_); }

MPI_Comm LocalSide::spawn(int count, char **commands, char ***arguments, const int *maxprocs,
                          const MPI_Info *infos, int root, int *errors) const {
  MPI_Comm made = MPI_COMM_NULL;
  check(mpich.Comm_spawn_multiple(count, commands, arguments, maxprocs, infos, root, comm_, &made,
                                  errors));
  return made;
}

MPI_Comm LocalSide::accept(const char *port, MPI_Info info, int root) const {
  MPI_Comm made = MPI_COMM_NULL;
  check(mpich.Comm_accept(port, info, root, comm_, &made));
  return made;
}

MPI_Comm LocalSide::connect(const char *port, MPI_Info info, int root) const {
  MPI_Comm made = MPI_COMM_NULL;
  check(mpich.Comm_connect(port, info, root, comm_, &made));
  return made;
}

MPI_Comm LocalSide::face(int leader, MPI_Comm peer, int remote_leader, int tag) const {
  MPI_Comm made = MPI_COMM_NULL;
  check(mpich.Intercomm_create(comm_, leader, peer, remote_leader, tag, &made));
  return made;
}

void set_handler(MPI_Comm comm, MPI_Errhandler handler) {
  check(forward::Comm_set_errhandler(comm, handler));
}

bool has_parent_job() {
  MPI_Comm parent = MPI_COMM_NULL;
  check(mpich.Comm_get_parent(&parent));
  return parent != MPI_COMM_NULL;
}

} // namespace weft::host
