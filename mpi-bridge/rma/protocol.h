// An active message from an origin to a target's process: a MessageHeader, Blocks, then data. The
// address of a block is its offset from the target's base.
//
// The envelope holds the identity of the origin's endpoint in place of a context, the origin's rank
// and a tag. A reply is an ordinary message to that endpoint, from the target's rank, with that
// tag. The messages of one endpoint are handled in order, so any reply also acknowledges the small
// writes before it.
#pragma once

#include "base/error.h"
#include "datatype/blocks.h"
#include "shm/packet.h"

namespace weft::rma {

class Exposure;

enum class Opcode : std::uint8_t {
  Put,             // no reply
  LargePut,        // one block, whose data follows as a message; the reply says that it has arrived
  Get,             // the reply is the data; more than eager_limit only as one block
  Accumulate,      // no reply
  LargeAccumulate, // as LargePut, of at most large_accumulate_limit bytes
  FetchAccumulate, // the reply is the data from before
  CompareAndSwap,  // the same
  Flush,           // the reply is an Acknowledgement, or empty if that says nothing
  Unlock,          // the same
  UnlockIfWanted,  // the same
  LockShared,      // the reply says that the lock is held
  LockExclusive,   // the same
  TryShare,        // the reply is 1 if a shared lock is now held, and else 0
  AnnounceAll,     // the reply is the LockKinds::Set from before
  AnnounceExclusive, // the same
  Expose,            // the reply is a MemoryKey for the target's memory, or empty
  ChooseService,     // the reply is the mailbox of the service that the endpoint is to use
  Notify,            // no reply; the target gets an empty message, whose Envelope is the data
};

struct MessageHeader {
  Exposure *target;
  MPI_Datatype element = MPI_DATATYPE_NULL;
  std::uint16_t blocks = 0;
  Opcode opcode;
  std::uint8_t op = 0; // counted from MPI_MAX
};
static_assert(sizeof(MessageHeader) == 16);

// The blocks and the data of one message.
inline constexpr std::size_t message_capacity = eager_limit + sizeof(Block);
static_assert(sizeof(MessageHeader) + message_capacity <= payload_limit);

inline constexpr std::size_t large_accumulate_limit = std::size_t{256} << 10;

// An access outside the attached memory of a dynamic window.
struct RangeError {
  Block block;
  int target;
};

struct Acknowledgement {
  RangeError range_error; // the first since the last flush
  bool is_lock_kept;
};

[[noreturn]] WEFT_COLD inline void fail_unattached(const RangeError &error) {
  fail(MPI_ERR_RMA_RANGE,
       "an access to %zu bytes at %p missed the memory that rank %d has attached", error.block.size,
       static_cast<void *>(error.block.address), error.target);
}

} // namespace weft::rma
