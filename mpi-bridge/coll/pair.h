// The barrier and the smallest allreduce of a communicator of two ranks on one node.
//
// Each is one swap through the fastbox's shared line. A rank that answers before its peer has asked
// for the line back saves a hand-over, and naming the steps to a schedule takes longer than that.
// The messages are those of the general algorithm, so either rank may take either way.
#pragma once

#include "coll/state.h"

namespace weft::coll {

// For when the peer's word is late, or is not what was expected.
[[gnu::noinline]] inline std::uint64_t await_word(State &state, int tag, std::size_t size) {
  std::uint64_t word = 0;
  Schedule &schedule = state.blocking;
  state.in_blocking_call = true;
  schedule.begin({.tag = tag, .blocks = true},
                 [&] { schedule.receive({state.pair->rank}, Buffer::of_bytes(&word, size)); });
  state.in_blocking_call = false;
  schedule.finish();
  return word;
}

// Replaces the first `size` bytes of `word` by the peer's. False if nothing has been done.
WEFT_INLINE bool try_swap(State &state, Endpoint &owner, std::uint64_t &word,
                          std::size_t size) {
  FastboxEnd &end = *state.pair;
  const int tag = state.upcoming_tag();
  {
    const ObjectSection section(owner.lock, only_if_kept);
    if (!section || state.in_blocking_call || end.was_bypassed ||
        !end.try_send_word(tag | tag::first_contact, word, size))
      return false;
    state.skip_tag();
    // A peer that needs this rank's progress is not that quick, and gets it a moment later.
    for (unsigned turns = spin_limit / 32; turns != 0; --turns, cpu_relax())
      if (end.try_receive_word(tag | tag::first_contact, word, size))
        return true;
  }
  word = await_word(state, tag, size);
  return true;
}

// False if the call must take the general way.
WEFT_INLINE bool try_as_pair(State &state, Endpoint &owner, const Call &call) {
  if (call.kind == Kind::Barrier) {
    std::uint64_t token = 0;
    return try_swap(state, owner, token, barrier_size);
  }
  const Buffer &input = call.send.base;
  const Buffer &output = call.receive.base;
  if (call.kind != Kind::Allreduce || call.reduction.is_users() || !input.type->dense ||
      input.bytes() == 0 || input.bytes() > Fastbox::tiny_size)
    return false;
  const std::uint64_t own = gather_word(input.data(), input.bytes());
  std::uint64_t other = own;
  if (!try_swap(state, owner, other, input.bytes()))
    return false;
  const auto *const mine = reinterpret_cast<const std::byte *>(&own);
  const auto *const theirs = reinterpret_cast<const std::byte *>(&other);
  const bool is_left = state.by_locality.me == 0;
  call.reduction.combine(output.data(), is_left ? mine : theirs, is_left ? theirs : mine,
                         input.count);
  return true;
}

} // namespace weft::coll
