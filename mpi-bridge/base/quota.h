// What the machine and the process's control groups allow it. Containers and batch systems set
// these.
#pragma once

#include <cstddef>
#include <optional>

namespace weft {

// How many more bytes can be had before the kernel refuses them or ends a process.
std::size_t available_memory();

// How many cores' worth of time the process's group may use, if that is limited.
std::optional<double> cpu_quota();

} // namespace weft
