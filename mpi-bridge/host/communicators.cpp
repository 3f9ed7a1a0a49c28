#include "host/communicators.h"

#include "base/process.h"
#include "host/handles.h"
#include "host/mpich.h"

#include <array>
#include <numeric>

namespace weft::host {

CommKind kind_of(MPI_Comm comm) {
  const MpichErrorsReturn quietly;
  int is_inter = 0;
  if (!is_host_handle(comm, MPI_COMM_NULL) || mpich.Comm_test_inter(comm, &is_inter) != MPI_SUCCESS)
    return CommKind::Invalid;
  return is_inter != 0 ? CommKind::Inter : CommKind::Intra;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  if (process.stage == Stage::Running ||
      (is_host_handle(comm, MPI_COMM_NULL) && !is_predefined_handle(comm)))
    check(mpich.Comm_size(comm, &size));
  return size;
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  check(mpich.Comm_rank(comm, &rank));
  return rank;
}

std::vector<int> world_ranks_of(MPI_Comm comm) {
  const int size = size_of(comm);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  std::vector<int> ranks(size);
  std::vector<int> world_ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  check(mpich.Comm_group(comm, &group));
  check(mpich.Comm_group(MPI_COMM_WORLD, &world));
  check(mpich.Group_translate_ranks(group, size, ranks.data(), world, world_ranks.data()));
  mpich.Group_free(&group);
  mpich.Group_free(&world);
  return world_ranks;
}

std::string name_of(MPI_Comm comm) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  check(after_call(call_serialized(mpich.Comm_get_name, comm, name.data(), &length)));
  return name.data();
}

int compare(MPI_Comm first, MPI_Comm second) {
  int result = MPI_UNEQUAL;
  pass_on(mpich.Comm_compare(first, second, &result));
  return result;
}

MPI_Comm duplicate(MPI_Comm comm) {
  MPI_Comm copy = MPI_COMM_NULL;
  check(mpich.Comm_dup(comm, &copy));
  return copy;
}

void free_duplicate(MPI_Comm comm) { check(mpich.Comm_free(&comm)); }

void make_progress(MPI_Comm comm) {
  int found = 0;
  check(mpich.Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE));
}

Allgather::Allgather(MPI_Comm comm, const void *mine, std::size_t size, void *all) {
  const int count = static_cast<int>(size);
  check(mpich.Iallgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, comm, &request_));
}

bool Allgather::has_finished() {
  int done = 0;
  check(mpich.Test(&request_, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

} // namespace weft::host
