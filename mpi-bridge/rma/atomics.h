// Makes accumulates atomic, between all threads of a node.
//
// As long as every accumulate on a target is of one aligned word, each is one of the processor's
// atomic instructions. The first of any other kind changes the target to locks for good: memory is
// then divided into granules, and whoever updates an element holds the lock of the granule in which
// it begins. So one element is atomic against a whole array, types that no instruction covers are
// atomic too, and arrays run at the speed of a loop.
#pragma once

#include "base/assertion.h"
#include "datatype/blocks.h"
#include "rma/targets.h"
#include "rma/update.h"

#include <span>

namespace weft::rma {

// Threads get these numbers in turn, from 1.
WEFT_INLINE unsigned thread_number() {
  static constinit std::atomic<unsigned> last = 0;
  static WEFT_THREAD_LOCAL unsigned own = 0;
  if (own == 0) [[unlikely]]
    own = ++last;
  return own;
}

// Calls instruction(std::atomic_ref to the word). False if the word needs an AtomicSection instead.
template <class Instruction>
WEFT_INLINE bool try_instruction(SharedState &origin, const Target &target, Block word,
                                 Instruction instruction) {
  const auto takes_instructions = [&] {
    return target.shared->atomics.load() == SharedState::Atomics::Instructions;
  };
  if ((word.size != 8 && word.size != 4) ||
      (reinterpret_cast<std::uintptr_t>(word.address) & (word.size - 1)) != 0 ||
      !takes_instructions())
    return false;
  // Either this sees the change, or change_to_locks() sees this and waits.
  const std::lock_guard guard(
      origin.in_instruction[thread_number() % origin.in_instruction.size()]);
  if (!takes_instructions()) [[unlikely]]
    return false;
  WEFT_PAUSE_POINT("atomic instruction");
  if (word.size == 8)
    instruction(std::atomic_ref(*reinterpret_cast<std::uint64_t *>(word.address)));
  else
    instruction(std::atomic_ref(*reinterpret_cast<std::uint32_t *>(word.address)));
  return true;
}

// One element. `operand` is null if it is only read, and `before` if it is not fetched.
WEFT_INLINE bool try_update_word(SharedState &origin, const Target &target, const Update &update,
                                 std::byte *address, const void *operand, void *before) {
  const Block block{address, static_cast<std::size_t>(update.element.size)};
  return update.element.dense &&
         try_instruction(origin, target, block, [&](auto word) __attribute__((always_inline)) {
           using Word = decltype(word)::value_type;
           Word old = 0;
           if (operand == nullptr) {
             old = word.load();
           } else if (update.adds_integers()) {
             old = word.fetch_add(load_as<Word>(operand));
           } else if (update.op == MPI_REPLACE) {
             old = word.exchange(load_as<Word>(operand));
           } else {
             prefetch_for_write(address);
             old = word.load(std::memory_order_relaxed);
             for (Word result = old;; result = old) {
               update.combine(reinterpret_cast<std::byte *>(&result),
                              static_cast<const std::byte *>(operand), sizeof result);
               if (word.compare_exchange_weak(old, result))
                 break;
             }
           }
           if (before != nullptr)
             std::memcpy(before, &old, sizeof old);
         });
}

// `operands` holds the new value, then the expected one.
void compare_and_swap_atomically(const TargetTable &table, SharedState &origin,
                                 const Target &target, Block block, const std::byte *operands,
                                 std::byte *before);

// Holds one lock at a time, and keeps it from block to block while it can. Never wait inside.
class AtomicSection {
public:
  // The target is mapped.
  WEFT_INLINE AtomicSection(const TargetTable &table, const Target &target) : target_(target) {
    // The acquire pairs with the store in change_to_locks().
    if (target.shared->atomics.load(std::memory_order_acquire) != SharedState::Atomics::Locks)
        [[unlikely]]
      change_to_locks(table);
  }
  WEFT_INLINE ~AtomicSection() { leave(); }
  AtomicSection(const AtomicSection &) = delete;
  AtomicSection &operator=(const AtomicSection &) = delete;

  // `operands` and `before` are packed, and are moved past the block. Elements beyond the operands
  // are only read, and only if `before` is not null.
  WEFT_INLINE void apply(const Update &update, Block block, std::span<const std::byte> &operands,
                         std::byte *&before) {
    while (block.size != 0) {
      const std::size_t room = enter(block.address);
      const std::size_t part = block.size <= room
                                   ? block.size
                                   : std::min(block.size, round_up(room, update.element.size));
      if (before != nullptr) {
        update.read(block.address, before, part);
        before += part;
      }
      if (const std::size_t updated = std::min(part, operands.size()); updated != 0) {
        update.combine(block.address, operands.data(), updated);
        operands = operands.subspan(updated);
      }
      block = {block.address + part, block.size - part};
    }
  }

  // Takes the lock for an address, and returns the bytes left in its granule.
  WEFT_INLINE std::size_t enter(const std::byte *address) {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(target_.base);
    auto &locks = target_.shared->granule_locks;
    if (SpinLock &lock = locks[offset / granule % locks.size()]; &lock != held_) {
      leave();
      lock.lock();
      held_ = &lock;
    }
    return granule - offset % granule;
  }

private:
  // Long enough that a lock costs little beside the loop.
  static constexpr std::size_t granule = 16384;

  WEFT_COLD void change_to_locks(const TargetTable &table) const;
  WEFT_INLINE void leave() {
    if (held_ != nullptr)
      held_->unlock();
  }

  const Target &target_;
  SpinLock *held_ = nullptr;
};

} // namespace weft::rma
