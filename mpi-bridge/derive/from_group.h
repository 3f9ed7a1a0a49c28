// Communicators that only their own members make.
#pragma once

#include "derive/child.h"
#include "derive/swap.h"

namespace weft {

// MPI_Comm_create_group. Null for a caller that is no member.
CommRef create_within(Comm &comm, const Group &group, int tag);

// MPI_Comm_create_from_group. Throws if the caller is no member.
CommRef create_from_group(const GroupRef &group, const char *string_tag);

// Between two ranks that need have no communicator in common.
Partners partner_by_string(Endpoint &endpoint, const Address &peer, const char *string_tag);

} // namespace weft
