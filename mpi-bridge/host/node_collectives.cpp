#include "host/node_collectives.h"

#include "base/error.h"
#include "base/machine.h"
#include "host/library.h"
#include "host/mpich.h"

#include <climits>
#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

namespace weft {
namespace {

constexpr const char *tuning_variable = "MPIR_CVAR_CH4_POSIX_COLL_SELECTION_TUNING_JSON_FILE";
// A communicator uses shared memory from this many calls on.
constexpr const char *threshold_setting = "MPIR_CVAR_POSIX_NUM_COLLS_THRESHOLD";

std::string rule_for(const char *collective, bool reduces) {
  std::string choice = format(R"({"algorithm=MPIDI_POSIX_mpi_%s_release_gather":{}})", collective);
  if (reduces)
    choice = R"({"is_commutative=yes":)" + choice + "}";
  return format(R"("collective=%s":{"comm_type=intra":%s})", collective, choice.c_str());
}

} // namespace

NodeCollectives::NodeCollectives(int required_level) {
  if (required_level == MPI_THREAD_MULTIPLE || std::getenv(tuning_variable) != nullptr ||
      !host::library().is_mpich("5.0")) // the format and the names in the file are its internals
    return;
  const std::string rules = "{" + rule_for("barrier", false) + "," + rule_for("bcast", false) +
                            "," + rule_for("reduce", true) + "," + rule_for("allreduce", true) +
                            "}";
  tuning_file_ = memfd_create("weft-tuning", MFD_CLOEXEC);
  const std::string path = format("/proc/self/fd/%d", tuning_file_);
  if (write(tuning_file_, rules.data(), rules.size()) == std::ssize(rules) &&
      access(path.c_str(), R_OK) == 0)
    tuning_variable_.emplace(tuning_variable, path);
}

NodeCollectives::~NodeCollectives() {
  if (tuning_file_ >= 0)
    close(tuning_file_);
}

void NodeCollectives::agree(MPI_Comm node) const {
  struct {
    cpu_set_t cpus;
    int untuned;
  } all{initial_cpus(), tuning_variable_ ? 0 : 1};
  // The nonblocking form is the same with and without the tuning.
  MPI_Request request = MPI_REQUEST_NULL;
  check(mpich.Iallreduce(MPI_IN_PLACE, &all, sizeof all, MPI_BYTE, MPI_BOR, node, &request));
  check(mpich.Wait(&request, MPI_STATUS_IGNORE));
  int processes = 0;
  check(mpich.Comm_size(node, &processes));
  if (tuning_variable_ && (all.untuned != 0 || processes > CPU_COUNT(&all.cpus)) &&
      !change_mpich_setting(threshold_setting, INT_MAX))
    fatal("this MPICH does not let Weft set %s; ask for MPI_THREAD_MULTIPLE in every process",
          threshold_setting);
}

} // namespace weft
