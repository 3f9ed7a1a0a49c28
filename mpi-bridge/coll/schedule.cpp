#include "coll/schedule.h"

namespace weft::coll {

void copy_block(const Buffer &to, const Buffer &from, Length length) {
  const std::size_t size = from.bytes();
  if (size == to.bytes() && to.is_contiguous() && from.is_contiguous()) [[likely]] {
    if (to.data() != from.data())
      copy_bytes(to.data(), from.data(), size);
    return;
  }
  if (length == Length::Exact && size < to.bytes())
    fail(MPI_ERR_OTHER, "a block of %zu bytes was sent where %zu were expected", size, to.bytes());
  if (to.address != from.address || to.type != from.type || to.count != from.count)
    copy_buffer(to, from);
}

void Schedule::copy_as_step(const Buffer &to, const Buffer &from, Length length) {
  act([to, from, length] { copy_block(to, from, length); });
}

void Schedule::combine(const Reduction &reduction, std::byte *out, const std::byte *left,
                       const std::byte *right, std::size_t items) {
  if (is_stalled_) [[unlikely]]
    steps_.add([=, this, &reduction] { combine(reduction, out, left, right, items); });
  else if (items != 0)
    run_local([&] { reduction.combine(out, left, right, items); });
}

void Schedule::store_send(Peer to, const Buffer &buffer) {
  steps_.add([=, this] { send(to, buffer); });
}

void Schedule::store_receive(Peer from, const Buffer &buffer, Length length) {
  steps_.add([=, this] { receive(from, buffer, length); });
}

void Schedule::await_messages() {
  if (is_stalled_)
    steps_.add([this] { wait(); });
  else if (blocks())
    messages_.await(*this);
  else
    is_stalled_ = !messages_.collect();
}

bool Schedule::advance() {
  try {
    do {
      if (is_stalled_ && !messages_.collect())
        return false;
      is_stalled_ = false;
    } while (steps_.run_next());
  } catch (const std::exception &) {
    messages_.give_up();
  }
  finish();
  return true;
}

std::byte *Schedule::large_scratch(std::size_t size) {
  try {
    return scratch_.take_large(size);
  } catch (const std::exception &) {
    messages_.note_current_error();
    return nullptr;
  }
}

} // namespace weft::coll
