#include "rma/atomics.h"

namespace weft::rma {

void compare_and_swap_atomically(const TargetTable &table, SharedState &origin,
                                 const Target &target, Block block, const std::byte *operands,
                                 std::byte *before) {
  if (try_instruction(origin, target, block, [&](auto word) {
        using Word = decltype(word)::value_type;
        Word old = load_as<Word>(operands + sizeof(Word));
        word.compare_exchange_strong(old, load_as<Word>(operands));
        std::memcpy(before, &old, sizeof old);
      }))
    return;
  AtomicSection section(table, target);
  section.enter(block.address);
  copy_bytes(before, block.address, block.size);
  if (std::memcmp(before, operands + block.size, block.size) == 0)
    copy_bytes(block.address, operands, block.size);
}

// Any number of threads may do this at once.
void AtomicSection::change_to_locks(const TargetTable &table) const {
  auto expected = SharedState::Atomics::Instructions;
  target_.shared->atomics.compare_exchange_strong(expected, SharedState::Atomics::Changing);
  for (const int rank : table.ranks_on_node)
    for (const SpinLock &lock : table.targets[rank].shared->in_instruction)
      for (Backoff backoff; lock.is_locked();)
        backoff.pause();
  target_.shared->atomics.store(SharedState::Atomics::Locks);
}

} // namespace weft::rma
