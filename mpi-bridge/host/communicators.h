// Process-level communicators. Failures are thrown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mpi.h>
#include <string>
#include <vector>

namespace weft::host {

enum class CommKind : std::uint8_t { Invalid, Intra, Inter };

// Takes any value.
CommKind kind_of(MPI_Comm comm);

// 0 for a null or predefined handle before MPI_Init, which sessions do not have.
int size_of(MPI_Comm comm);
int rank_in(MPI_Comm comm);
// For each of its ranks, the one in MPI_COMM_WORLD, or MPI_UNDEFINED.
std::vector<int> world_ranks_of(MPI_Comm comm);
std::string name_of(MPI_Comm comm);
// MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(MPI_Comm first, MPI_Comm second);

// Both are collective.
MPI_Comm duplicate(MPI_Comm comm);
void free_duplicate(MPI_Comm comm);

// Gives the library a turn to move its messages. Nothing may ever be sent over `comm`.
void make_progress(MPI_Comm comm);

// Gathers `size` bytes from each process. The buffers must last until it has finished.
class Allgather {
public:
  Allgather(MPI_Comm comm, const void *mine, std::size_t size, void *all);
  bool has_finished();

private:
  MPI_Request request_ = MPI_REQUEST_NULL;
};

} // namespace weft::host
