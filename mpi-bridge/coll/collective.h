// Carries out a call in each of its three forms.
#pragma once

#include "coll/call.h"
#include "comm/comm.h"
#include "p2p/operation.h"

namespace weft::coll {

void perform(Comm &comm, const Call &call);
// The same as performing a Call of that kind, by a shorter way.
void perform_barrier(Comm &comm);

// Takes its place in the communicator's order of collectives now.
std::unique_ptr<Operation> make_operation(Comm &comm, const Call &call, Form form);

void start_nonblocking(Comm &comm, const Call &call, MPI_Request *request);
void make_persistent(Comm &comm, const Call &call, MPI_Request *request);

} // namespace weft::coll
