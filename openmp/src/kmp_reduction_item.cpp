#include "kmp_reduction_item.h"

#include "kmp.h"
#include "kmp_io.h"

#include <cstring>
#include <initializer_list>

namespace {

// Of the thread's tasks that have set one of Clang's words. A turn lasts while
// they belong to one taskgroup, and turns count from 1.
__thread const void *last_group;
__thread uint64_t turn;
__thread size_t longest_section;

class scratch {
public:
  explicit scratch(size_t size)
      : bytes(static_cast<unsigned char *>(__kmp_allocate(size))), size(size) {}
  ~scratch() { __kmp_free(bytes); }
  scratch(const scratch &) = delete;
  scratch &operator=(const scratch &) = delete;

  void fill_with_repeats(const void *from, size_t length) const {
    for (size_t at = 0; at < size; at += length)
      memcpy(bytes + at, from, KMP_MIN(length, size - at));
  }

  unsigned char *const bytes;
  const size_t size;
};

// Up to the last byte that `initialize` writes, which is within `room`. No byte
// can equal both backgrounds.
size_t initialized_bytes(const kmp_reduction_item &item, size_t room) {
  const scratch source(room), copy(room);
  source.fill_with_repeats(item.source(), item.size);
  size_t most = 0;
  for (const int background : {0x5a, 0xa5}) {
    memset(copy.bytes, background, room);
    item.initialize(copy.bytes, source.bytes);
    size_t end = room;
    while (end > most && copy.bytes[end - 1] == background)
      --end;
    most = end;
    if (item.destroy)
      item.destroy(copy.bytes);
  }
  return most;
}

} // namespace

// A short last piece is filled up with repeats, whose results are dropped.
void kmp_reduction_item::combine_with(void *copy, size_t assumed) const {
  if (assumed == size)
    return combine(shared, copy);
  if (assumed == 0 || destroy) {
    __kmp_printf("weft: Clang's code has lost the length of an array section "
                 "in a task reduction; give the section a constant length\n");
    __kmp_abort_process();
  }
  const scratch left(assumed), right(assumed);
  for (size_t done = 0; done < size; done += assumed) {
    const size_t piece = KMP_MIN(assumed, size - done);
    left.fill_with_repeats(static_cast<char *>(shared) + done, piece);
    right.fill_with_repeats(static_cast<char *>(copy) + done, piece);
    combine(left.bytes, right.bytes);
    memcpy(static_cast<char *>(shared) + done, left.bytes, piece);
  }
}

void kmp_section_length::note_task(const kmp_reduction_item &item,
                                   const void *group, bool is_first,
                                   bool is_owner) {
  turn += group != last_group;
  last_group = group;
  longest_section = KMP_MAX(longest_section, item.size);
  if (is_owner)
    owners_turn = turn;
  if (is_first && item.size != 0)
    unwritten = item.size - initialized_bytes(item, item.size);
}

size_t kmp_section_length::assumed(const kmp_reduction_item &item,
                                   bool is_owner) const {
  const bool is_untouched = is_owner && owners_turn != 0 && owners_turn == turn;
  if (!item.has_variable_length() || item.size == 0 || is_untouched)
    return item.size;
  const size_t written =
      longest_section != 0 ? initialized_bytes(item, longest_section) : 0;
  return written != 0 ? written + unwritten : 0;
}
