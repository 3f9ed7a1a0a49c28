// Chooses between two ways of moving bytes, by what each has taken in earlier transfers.
//
// A thread keeps a record for each kind of transfer, such as those of about one size to one peer.
// It begins with the usual way. Now and then it holds a contest, in which each way has a few
// transfers in a row, and keeps to the winner. The clearer the win, the longer until the next
// contest, so that the loser takes about a hundredth of the time. In between, a winner that has
// become slower than the loser was gives way at once, as happens when a thread has moved.
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

namespace weft {

// Starts as zeroes.
class alignas(8) TrialRecord {
public:
  struct Turn {
    bool takes_rival = false;
    bool is_timed = false;
    std::uint8_t place_in_contest = 0; // counts down to 1, and is 0 outside a contest
  };

  TrialRecord() = default;
  explicit TrialRecord(std::uint16_t tag) : tag_(tag), turns_left_(contest + first_rest) {}
  bool is_for(std::uint16_t tag) const { return tag_ == tag && turns_left_ != 0; }

  Turn next_turn() {
    const unsigned left = turns_left_;
    turns_left_ = left > 1 ? left - 1 : contest + shortest_rest;
    if (left > contest)
      return {rival_leads_ != 0, left % timed_period == 0 && costs_[1] != 0};
    return {left > run, true, static_cast<std::uint8_t>(left)};
  }

  // Turns may end in any order, or never. That can only delay the right choice.
  void note(Turn turn, Nanoseconds time, std::size_t bytes) {
    const auto sample = static_cast<int>(
        std::clamp<Nanoseconds>(time * cost_unit / static_cast<Nanoseconds>(bytes), 1, UINT16_MAX));
    std::uint16_t &cost = costs_[turn.takes_rival ? 1 : 0];
    if (turn.place_in_contest == 0)
      cost += (std::min(sample, 2 * cost) - cost) / 4; // an interrupt must not weigh much
    else if (turn.place_in_contest % run == 0 || cost == 0 || sample < cost)
      cost = sample;
    if (turn.place_in_contest > 1 || costs_[0] == 0 || costs_[1] == 0)
      return;
    rival_leads_ = costs_[1] < costs_[0] ? 1 : 0;
    if (turn.place_in_contest == 1) {
      const auto [won, lost] = std::minmax(costs_[0], costs_[1]);
      turns_left_ =
          contest + std::clamp(100 * run * (lost - won) / won, shortest_rest, longest_rest);
    }
  }

private:
  // The fastest of a run counts, since its first transfer finds the caches as the other way has
  // left them.
  static constexpr unsigned run = 3;
  static constexpr unsigned contest = 2 * run;
  // In turns. The first transfers touch fresh pages, and say nothing of later ones.
  static constexpr unsigned first_rest = 8;
  static constexpr unsigned shortest_rest = 256;
  static constexpr unsigned longest_rest = 16384;
  static constexpr unsigned timed_period = 32;
  // A cost is the nanoseconds for so many bytes.
  static constexpr Nanoseconds cost_unit = 8192;

  std::uint16_t tag_ = 0;
  std::uint16_t turns_left_ : 15 = 0;
  std::uint16_t rival_leads_ : 1 = 0;
  std::array<std::uint16_t, 2> costs_{}; // of the usual way and of its rival
};

// One transfer. It may end on another thread than it has begun on.
class Trial {
public:
  Trial() = default;
  // Transfers are of one kind if they have the same `subject` and their sizes are alike.
  WEFT_INLINE Trial(std::uintptr_t subject, std::size_t size) {
    const std::uint64_t hash =
        (subject ^ static_cast<std::uint64_t>(std::bit_width(size - 1)) << 56) * 0x9e3779b97f4a7c15;
    tag_ = static_cast<std::uint16_t>(hash >> 32);
    cell_ = &own_records()[hash >> (64 - record_bits)];
    TrialRecord record = cell_->load(std::memory_order_relaxed);
    if (!record.is_for(tag_)) [[unlikely]]
      record = TrialRecord(tag_);
    turn_ = record.next_turn();
    cell_->store(record, std::memory_order_relaxed);
    if (turn_.is_timed) [[unlikely]]
      start_ = now();
  }

  bool takes_rival() const { return turn_.takes_rival; }
  bool is_timed() const { return turn_.is_timed; }

  // A way that leaves work for later, such as fetching the bytes from memory, passes a `weight`
  // over 1.
  WEFT_INLINE void end(std::size_t bytes, double weight = 1) const {
    if (turn_.is_timed) [[unlikely]]
      note(bytes, weight);
  }

private:
  static constexpr unsigned record_bits = 9;
  using Records = std::array<std::atomic<TrialRecord>, 1 << record_bits>;

  // A page for each thread. Records are only advice, so threads beyond these may share one.
  static Records &own_records() {
    alignas(sizeof(Records)) static constinit std::array<Records, 256> all{};
    static constinit std::atomic<unsigned> threads = 0;
    static WEFT_THREAD_LOCAL Records *own = nullptr;
    if (own == nullptr) [[unlikely]]
      own = &all[threads.fetch_add(1, std::memory_order_relaxed) % all.size()];
    return *own;
  }

  [[gnu::noinline]] void note(std::size_t bytes, double weight) const {
    const auto time = static_cast<Nanoseconds>(static_cast<double>(now() - start_) * weight);
    if (TrialRecord record = cell_->load(std::memory_order_relaxed); record.is_for(tag_)) {
      record.note(turn_, time, bytes);
      cell_->store(record, std::memory_order_relaxed);
    }
  }

  std::atomic<TrialRecord> *cell_ = nullptr;
  Nanoseconds start_ = 0;
  std::uint16_t tag_ = 0;
  TrialRecord::Turn turn_;
};

} // namespace weft
