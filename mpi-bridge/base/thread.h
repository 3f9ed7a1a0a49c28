// Starts every thread that is Weft's own.
#pragma once

#include <functional>
#include <optional>
#include <pthread.h>

namespace weft {

// The thread takes no signal that is meant for the program, may run on all of the process's CPUs,
// and has a whole stack however much thread-local data the program has. The caller joins or
// detaches it. Nothing and errno if the system refuses.
std::optional<pthread_t> try_start_thread(const char *name, std::function<void()> run);
// A refusal ends the job.
pthread_t start_thread(const char *name, std::function<void()> run);

} // namespace weft
