// A bad network on top of another back end. It holds frames and buffers back for a random number of
// polls, which reorders them within and across channels, and it can fail a send.
#pragma once

#include "net/transport.h"

namespace weft::net {

// Each channel draws its own numbers from `seed`. About one send in `failure_period` fails, unless
// that is 0.
std::unique_ptr<Backend> simulate_bad_network(std::unique_ptr<Backend> real, int process,
                                              std::uint32_t seed, std::uint32_t failure_period);

} // namespace weft::net
