// Every way out of a process ends the rank alone.

#pragma once

namespace weft::ranks {

// Before any other exit handler is added, so that this one runs last.
void watch_exit();

} // namespace weft::ranks
