// What a communicator tells about itself.

#include "api/entry.h"

namespace weft::api {

void Comm_rank(Comm &comm, int *rank) { required(rank, "rank") = comm.rank; }

void Comm_size(Comm &comm, int *size) { required(size, "size") = comm.size; }

} // namespace weft::api
