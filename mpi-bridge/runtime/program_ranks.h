// The ranks of an unchanged program. They are the members of one region over MPI_COMM_WORLD, which
// lasts as long as MPI and has no OpenMP team: to the kernel each of them is a process.
#pragma once

#include "runtime/parent.h"

namespace weft {

// Whether a rank has this instance of Weft and of the MPI library to itself.
enum class AddressSpace : std::uint8_t { Own, Shared };

// Collective over all processes, once MPI runs. A failure ends the job.
const Layout &open_program_ranks(int count, AddressSpace space);
// Before MPI ends, if they are open.
void close_program_ranks();

// Null unless the ranks are open. Any thread.
Member *program_rank(int index);
// The rank that this ordinary process is, or null. Any thread.
Member *rank_of_process();

// Makes the calling thread act as that rank from now on. False unless the ranks are open.
bool join_program_rank(int index);

// The rank's part of MPI_Init and of MPI_Finalize. Each waits for all ranks.
void initialize_program_rank(Rank &rank, int thread_level);
void finalize_program_rank(Rank &rank);

} // namespace weft
