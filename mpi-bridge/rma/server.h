// Carries out the orders of origins in other processes, on the service endpoint.
#pragma once

namespace weft::rma {

// Any thread, before it tells another process of a window.
void start_serving();

} // namespace weft::rma
