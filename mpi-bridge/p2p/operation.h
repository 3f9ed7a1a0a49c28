// Work of several steps that an endpoint's progress drives, such as a nonblocking collective.
#pragma once

#include "p2p/user_request.h"

namespace weft {

// All calls are made under the lock of the endpoint that runs it, by any thread. The endpoint's
// rank is the current one meanwhile.
class Operation {
public:
  Operation() = default;
  Operation(const Operation &) = delete;
  Operation &operator=(const Operation &) = delete;
  virtual ~Operation() = default;

  // At submit(), or at each MPI_Start of a persistent request. What it throws reaches the caller.
  virtual void start() {}
  // Does what can be done without waiting; true when all is done. It may start sends and receives.
  // What it throws ends the operation with that error, so no Request of its own may be pending
  // then.
  virtual bool advance() = 0;
  // MPI_Cancel while the operation runs.
  virtual void cancel();
  virtual void fill_status(MPI_Status *status) const {
    set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
  }
  // For reports of hangs and of requests left incomplete, such as "MPI_Ibcast".
  virtual std::string describe() const = 0;

  // Whether it may come closer to its end although nobody rings the endpoint's doorbell.
  virtual bool needs_polling() const { return false; }
  // Whether advance() may call a function of the user's, which belongs on the program's threads.
  virtual bool runs_user_code() const { return false; }
  // Whether MPI_Request_free is allowed while it runs.
  virtual bool may_be_abandoned() const { return false; }
};

// `scope` is the handle of the communicator or window whose error handler applies.
MPI_Request submit(Endpoint &endpoint, std::unique_ptr<Operation> operation, int scope);
MPI_Request submit_persistent(Endpoint &endpoint, std::unique_ptr<Operation> operation, int scope);
// Nobody waits for it; it is destroyed when done, and an error in it ends the job.
void submit_detached(Endpoint &endpoint, std::unique_ptr<Operation> operation);
// Starts it and returns when it is done, or throws what it threw.
void run(Endpoint &endpoint, Operation &operation);

// MPI_Start.
void start_operation(UserRequest &request);

// False on the progress thread, unless no thread of the rank can do the work in its place.
bool may_run_user_code(const Endpoint &endpoint);

// Gives each running operation a turn, under the endpoint's lock. True if one finished.
bool advance_operations(Endpoint &endpoint);

} // namespace weft
