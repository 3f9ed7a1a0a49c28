// Moves a rank's messages and operations forward without waiting.
#pragma once

#include "p2p/messenger.h"

namespace weft {

// Whether a thread of this process has ever gone to sleep at the endpoint of another thread.
inline constinit std::atomic<bool> has_slept_at_sibling = false;

// How many packets a turn takes from the ring. One that has only just arrived is seldom followed by
// another, and a look at the next slot costs a cache miss.
enum class Intake : bool { All, One };

// One turn for the endpoint and for the others that the calling thread acts as. Any thread may call
// it. Stops early once `until` is complete. True if something happened.
bool progress(Endpoint &endpoint, const Request *until = nullptr, Intake intake = Intake::All);

// One turn for the endpoint's inbox and operations alone, if its lock is free.
bool progress_alone(Endpoint &endpoint);

// For a rank with thread endpoints: one turn for those that nobody has attended to since the last
// look. A flow's messages may still arrive at an endpoint that it has left.
bool progress_neglected_endpoints(Messenger &rank);

// One turn for what no thread may be attending to: other endpoints and VCIs, first contacts,
// control messages.
bool progress_elsewhere();

} // namespace weft
