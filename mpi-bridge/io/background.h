// The nonblocking reads and writes of one rank's handle. A thread that the rank starts carries them
// out in order, and so has the rank's descriptors. It has ended once their requests are complete.
// Any thread of the rank may call anything.
#pragma once

#include "io/access.h"
#include "p2p/operation.h"

namespace weft::io {

class Background {
public:
  explicit Background(Endpoint &owner);

  // `scope` is the number of the file, whose error handler applies.
  MPI_Request start(std::unique_ptr<Access> access, int scope);
  // Waits for the requests that are still under way, also those that the user has freed.
  void settle();

private:
  class Queue;
  class Request;

  Endpoint &owner_;
  std::shared_ptr<Queue> queue_;
};

} // namespace weft::io
