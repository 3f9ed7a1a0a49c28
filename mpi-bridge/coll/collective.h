// Carries out a call in each of its three forms.
#pragma once

#include "coll/call.h"
#include "comm/comm.h"
#include "p2p/operation.h"

#include <functional>

namespace weft::coll {

void perform(Comm &comm, const Call &call);
// Also does `work`, if possible while the data travels. That must not communicate. What it throws
// is thrown after the allreduce, so that the other ranks are not left waiting.
void allreduce_during(Comm &comm, const Call &call, const std::function<void()> &work);

// Takes its place in the communicator's order of collectives now.
std::unique_ptr<Operation> make_operation(Comm &comm, Call &&call, Form form);

void start_nonblocking(Comm &comm, Call &&call, MPI_Request *request);
void make_persistent(Comm &comm, Call &&call, MPI_Request *request);

// Goes through the rank's steps of a call without its peers, as if they all agreed with it, and
// reports each message that it would send. No buffer is touched.
void dry_run(Comm &comm, const Call &call,
             const std::function<void(int rank, std::size_t bytes)> &on_send);

} // namespace weft::coll
