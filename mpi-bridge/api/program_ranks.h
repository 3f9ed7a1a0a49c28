// What the engine exports for ranks-as-threads/, which runs an unchanged program as each rank.
#pragma once

#include <cstdint>

namespace weft {

// Failing: the rank has said why it ends the job.
enum class RankPhase : std::uint8_t { BeforeInit, Running, Finalized, Failing };

struct RankNumbers {
  int first; // of this process
  int total; // in the job
};

} // namespace weft

extern "C" {
#pragma GCC visibility push(default)

// For an ordinary process: it becomes one rank when the program starts MPI.
void weft_expect_one_rank();

// For ranks that share this address space. Why they cannot, or null.
const char *weft_obstacle_to_sharing();
// Starts MPI with `count` ranks in this process. MPI_Finalize on the same thread ends them.
weft::RankNumbers weft_start_ranks(int count, char **arguments);
weft::RankPhase weft_rank_phase(int index);

// Makes the calling thread one of the rank's. False while there are no ranks.
bool weft_join_rank(int index, char ***environment);

#pragma GCC visibility pop
}
