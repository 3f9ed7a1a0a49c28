// What every communicator that is made from another starts as.
#pragma once

#include "comm/comm.h"
#include "comm/error_handler.h"

namespace weft {

// Null where the user gets MPI_COMM_NULL.
using CommRef = std::shared_ptr<Comm>;

inline CommRef child_of(const Comm &parent, Context context, GroupRef group,
                        GroupRef remote_group = nullptr) {
  auto child =
      std::make_shared<Comm>(parent.owner, context, std::move(group), std::move(remote_group));
  child->error_handler = chosen_handler(parent);
  child->session = parent.session;
  return child;
}

} // namespace weft
