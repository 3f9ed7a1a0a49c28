// Handles the active messages of origins in other processes, on the service endpoint.
#pragma once

namespace weft::rma {

// Any thread, before it tells another process of a window.
void register_message_handler();

} // namespace weft::rma
