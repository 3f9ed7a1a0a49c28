// Contexts need no agreement: one member makes a fresh one and tells the others.
#pragma once

#include "base/process.h"
#include "p2p/message_trace.h"

#include <atomic>

namespace weft {

// A communicator's context plus a subcontext is the context of its messages of that kind.
enum class Subcontext : std::uint8_t {
  PointToPoint,
  Collective,
  Creation,    // making communicators where not all members take part
  Partitioned, // first contact of partitioned requests
  OneSided,
  Derivation, // making communicators where all members take part
};

inline constexpr Context no_context = 0;

// No communicator has it. A process's ranks send under it to those that they share none with.
constexpr Context process_context(int process_rank) {
  return static_cast<Context>(process_rank) << 42;
}

// Unique in the job: 22 bits of process, 38 of count, and 4 left for the subcontext. The first of
// `count` contexts, all greater than those that the process has made so far. Any thread.
inline Context fresh_context(std::uint64_t count = 1) {
  static constinit std::atomic<std::uint64_t> made = 0;
  return process_context(process.rank) | (made.fetch_add(count, std::memory_order_relaxed) + 1)
                                             << 4;
}

// Of those that one call of fresh_context has made.
constexpr Context nth_context(Context first, std::uint64_t index) { return first + (index << 4); }

// One in no such order, from a batch of the calling thread's, for when all ranks need one at once.
inline Context fresh_context_of_thread() {
  constexpr unsigned batch = 64;
  static WEFT_THREAD_LOCAL Context first = no_context;
  static WEFT_THREAD_LOCAL unsigned used = batch;
  if (used == batch) {
    first = fresh_context(batch);
    used = 0;
  }
  return nth_context(first, used++);
}

static_assert(is_user_context(static_cast<Context>(Subcontext::PointToPoint)) &&
              !is_user_context(static_cast<Context>(Subcontext::Collective)));

} // namespace weft
