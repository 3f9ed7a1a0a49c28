// Spawn, connect and accept.
#pragma once

namespace weft::api {

// From now on the library's messages move also while the rank waits in Weft.
void keep_library_moving();

} // namespace weft::api
