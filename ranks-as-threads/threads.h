// New threads: those of the team get a process's stack, and those of a rank belong to it.

#pragma once

#include <cstddef>

namespace weft::ranks {

// What the main thread's stack may grow to.
std::size_t process_stack_size();

// The least stack for the threads that the calling one creates from now on.
void give_threads_process_stacks(std::size_t size);

} // namespace weft::ranks
