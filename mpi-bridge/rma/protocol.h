// What an origin sends to the service of a target's process: an Order, its Blocks, then its data.
//
// The envelope holds the window's context, the origin's rank and a tag. An answer is an ordinary
// message to the origin, from the target's rank, with that context and tag. Orders of one origin
// are carried out in order, so any answer also confirms the small writes before it.
#pragma once

#include "rma/blocks.h"
#include "shm/packet.h"

namespace weft::rma {

class Exposure;

enum class Command : std::uint8_t {
  Put,             // no answer
  LargePut,        // one block, whose data follows as a message; answered once that has arrived
  Get,             // answered with the data; more than eager_limit only as one block
  Accumulate,      // no answer
  FetchAccumulate, // answered with the data from before
  CompareAndSwap,  // the same
  Confirm,         // answered with the first block that missed a dynamic window, or with nothing
  Unlock,          // answered as Confirm is
  LockShared,      // answered once the lock is held
  LockExclusive,   // the same
  TryLockShared,   // answered at once: with nothing if the lock is held, else with one byte
};

struct Order {
  Exposure *target;
  MPI_Datatype element = MPI_DATATYPE_NULL;
  std::uint16_t blocks = 0;
  Command command;
  std::uint8_t op = 0; // counted from MPI_MAX
};
static_assert(sizeof(Order) == 16);

// The blocks and the data of one order.
inline constexpr std::size_t order_capacity = eager_limit + sizeof(Block);
static_assert(sizeof(Order) + order_capacity <= payload_limit);

// An access outside the attached memory of a dynamic window.
struct Miss {
  Block block;
  int target;
};

[[noreturn]] WEFT_COLD inline void fail_miss(const Miss &miss) {
  fail(MPI_ERR_RMA_RANGE,
       "an access to %zu bytes at %p missed the memory that rank %d has attached", miss.block.size,
       static_cast<void *>(miss.block.address), miss.target);
}

} // namespace weft::rma
