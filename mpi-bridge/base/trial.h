// Chooses between two ways of moving bytes, by what each has taken in earlier transfers.
//
// A thread keeps a record for each kind of transfer, such as those of about one size to one peer.
// It begins with the usual way. Now and then it holds a contest, in which each way has a few
// transfers in a row, and keeps to the winner. The clearer the win, the longer until the next
// contest, so that the loser takes about a hundredth of the time. In between, a winner that has
// become slower than the loser was gives way at once, as happens when a thread has moved.
//
// A transfer's own time leaves out what it costs the program afterwards, in lines that lie in the
// wrong cache. Callers estimate that with a weight. But if the program has come back sooner after
// each transfer of one way than after any of the other, that way wins, whatever the estimate.
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <utility>

namespace weft {

// Starts as zeroes.
class TrialRecord {
public:
  struct Turn {
    bool takes_rival = false;
    bool is_timed = false;
    std::uint8_t place_in_contest = 0; // counts down to 1, and is 0 outside a contest
  };

  TrialRecord() = default;
  explicit TrialRecord(std::uint16_t tag) : tag_(tag), turns_left_(contest + first_rest) {}
  bool is_for(std::uint16_t tag) const { return tag_ == tag && turns_left_ != 0; }

  // A timed turn then calls begin() and, unless it is abandoned, end().
  Turn next_turn() {
    const unsigned left = turns_left_;
    turns_left_ = left > 1 ? left - 1 : contest + shortest_rest;
    if (left > contest)
      return {rival_leads_ != 0, left % timed_period == 0 && costs_[1] != 0};
    return {left > run + 1, true, static_cast<std::uint8_t>(left)};
  }

  void begin(Turn turn, Nanoseconds time) {
    const auto period = static_cast<std::uint32_t>(
        std::min<Nanoseconds>(time - std::exchange(last_start_, time), UINT32_MAX));
    const unsigned last_place = turn.place_in_contest + 1;
    if (turn.place_in_contest == 0 || last_place > contest)
      return;
    Periods &periods = periods_[last_place > run + 1 ? 1 : 0];
    if (opens_run(last_place))
      periods = {UINT32_MAX, 0};
    else
      periods = {std::min(periods.shortest, period), std::max(periods.longest, period)};
  }

  // Turns may end in any order. That can only delay the right choice.
  void end(Turn turn, Nanoseconds taken, std::size_t bytes) {
    const auto sample = static_cast<int>(std::clamp<Nanoseconds>(
        taken * cost_unit / static_cast<Nanoseconds>(bytes), 1, UINT16_MAX));
    std::uint16_t &cost = costs_[turn.takes_rival ? 1 : 0];
    if (turn.place_in_contest == 0)
      cost += (std::min(sample, 2 * cost) - cost) / 4; // an interrupt must not weigh much
    else if (opens_run(turn.place_in_contest) || cost == 0 || sample < cost)
      cost = sample;
    if (turn.place_in_contest > 1 || costs_[0] == 0 || costs_[1] == 0)
      return;
    rival_leads_ = costs_[1] < costs_[0] ? 1 : 0;
    if (turn.place_in_contest == 1)
      end_contest();
  }

private:
  // From the start of one transfer to the start of the next.
  struct Periods {
    std::uint32_t shortest;
    std::uint32_t longest;
  };

  // The rival runs first. A last turn ends the period of the one before.
  static constexpr unsigned run = 5;
  static constexpr unsigned contest = 2 * run + 1;
  // In turns. The first transfers touch fresh pages, and say nothing of later ones.
  static constexpr unsigned first_rest = 8;
  static constexpr unsigned shortest_rest = 256;
  static constexpr unsigned longest_rest = 16384;
  static constexpr unsigned timed_period = 32;
  // A cost is the nanoseconds for so many bytes.
  static constexpr Nanoseconds cost_unit = 8192;

  // The first transfer of a run finds the caches as the other way has left them.
  static bool opens_run(unsigned place) { return place == contest || place == run + 1; }

  void end_contest() {
    const unsigned cheaper = rival_leads_;
    const unsigned won = costs_[cheaper];
    const unsigned lost = costs_[1 - cheaper];
    if (periods_[1 - cheaper].longest >= periods_[cheaper].shortest) {
      turns_left_ =
          contest + std::clamp(100 * run * (lost - won) / won, shortest_rest, longest_rest);
      return;
    }
    // The periods overrule the costs, for as long as the winner's does not grow by half.
    rival_leads_ = 1 - cheaper;
    costs_[cheaper] = std::min<unsigned>(lost + lost / 2, UINT16_MAX);
  }

  std::uint16_t tag_ = 0;
  std::uint16_t turns_left_ : 15 = 0;
  std::uint16_t rival_leads_ : 1 = 0;
  // The costs of the usual way and of its rival.
  std::array<std::uint16_t, 2> costs_{};
  std::array<Periods, 2> periods_{};
  Nanoseconds last_start_ = 0;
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
    TrialRecord record = cell_->load();
    if (!record.is_for(tag_)) [[unlikely]]
      record = TrialRecord(tag_);
    turn_ = record.next_turn();
    if (turn_.is_timed) [[unlikely]]
      record.begin(turn_, start_ = now());
    cell_->store(record);
  }

  // Leaves the time so far out.
  void restart() {
    if (turn_.is_timed)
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
  // Records are only advice. So two threads may use one at once, and leave a mixture.
  class Cell {
  public:
    WEFT_INLINE TrialRecord load() const {
      Words words;
      for (std::size_t index = 0; index < words.size(); ++index)
        words[index] = words_[index].load(std::memory_order_relaxed);
      return std::bit_cast<TrialRecord>(words);
    }
    WEFT_INLINE void store(const TrialRecord &record) {
      const auto words = std::bit_cast<Words>(record);
      for (std::size_t index = 0; index < words.size(); ++index)
        words_[index].store(words[index], std::memory_order_relaxed);
    }

  private:
    using Words = std::array<std::uint64_t, sizeof(TrialRecord) / sizeof(std::uint64_t)>;
    std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Words>> words_;
  };
  static constexpr unsigned record_bits = 8;
  using Records = std::array<Cell, 1 << record_bits>;

  // Only the pages in use cost memory. Threads beyond these share their records.
  static Records &own_records() {
    alignas(cache_line) static constinit std::array<Records, 256> all{};
    static constinit std::atomic<unsigned> threads = 0;
    static WEFT_THREAD_LOCAL Records *own = nullptr;
    if (own == nullptr) [[unlikely]]
      own = &all[threads.fetch_add(1, std::memory_order_relaxed) % all.size()];
    return *own;
  }

  [[gnu::noinline]] void note(std::size_t bytes, double weight) const {
    const auto time = static_cast<Nanoseconds>(static_cast<double>(now() - start_) * weight);
    if (TrialRecord record = cell_->load(); record.is_for(tag_)) {
      record.end(turn_, time, bytes);
      cell_->store(record);
    }
  }

  Cell *cell_ = nullptr;
  Nanoseconds start_ = 0;
  std::uint16_t tag_ = 0;
  TrialRecord::Turn turn_;
};

} // namespace weft
