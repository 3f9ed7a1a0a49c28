// An item of a task reduction, as Clang's code describes it.
//
// That code keeps the length of a variable array section in a thread-local word
// of the variable. Each task sets the word as it starts, and the item's
// functions read it. So when a taskgroup ends, it may hold the length that a
// task of another taskgroup has left there. The runtime cannot reach the word,
// but it can find its value by watching how far `initialize` writes.

#ifndef KMP_REDUCTION_ITEM_H
#define KMP_REDUCTION_ITEM_H

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(hidden)

struct kmp_reduction_item {
  void *shared;
  void *original;
  size_t size;
  void (*initialize)(void *copy, void *original);
  void (*destroy)(void *copy);
  void (*combine)(void *shared, void *copy);
  unsigned flags;

  bool has_variable_length() const { return (flags & 1) != 0; }
  void *source() const { return original ? original : shared; }
  // Combines all of a copy, although `combine` takes `assumed` bytes.
  void combine_with(void *copy, size_t assumed) const;
};

// Starts as zeros. The owner is the thread that has begun the taskgroup.
class kmp_section_length {
public:
  // Whenever a task of `group` asks for its copy, and so has just set the word.
  void note_task(const kmp_reduction_item &item, const void *group,
                 bool is_first, bool is_owner);
  // After all tasks: the bytes that the item's functions take on this thread.
  size_t assumed(const kmp_reduction_item &item, bool is_owner) const;

private:
  size_t unwritten; // by `initialize`, at the end of the last element
  uint64_t owners_turn;
};

#pragma GCC visibility pop

#endif
