// The streams of a communicator from MPIX_Stream_comm_create. A rank's messages need no stream of
// the library's, so all that is left of them is that each pair of streams matches apart.
#pragma once

#include "host/handles.h"

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace weft {

class Comm;

class Streams {
public:
  Streams(std::vector<host::Stream> own, int most) : own(std::move(own)), most(most) {}

  // How many consecutive contexts the communicator takes: one for each pair of indices.
  std::uint64_t contexts() const { return static_cast<std::uint64_t>(most) * most; }

  // What stands for `comm`, whose streams these are, in messages between two of them. Throws
  // MPI_ERR_ARG for an index that no rank has.
  Comm &between(Comm &comm, int source_index, int destination_index);

  const std::vector<host::Stream> own;
  const int most; // that any rank has

private:
  std::map<std::uint64_t, std::shared_ptr<Comm>> pairs_; // under the rank's lock
};

} // namespace weft
