// Shared lines on which all ranks of a communicator of one node meet, in its blocking collectives.
//
// The lines form the hierarchy's tree. Of the two ranks that come to a junction, the first goes on
// to wait, and the second combines both parts and climbs. So a rank waits once in a round, and
// whoever runs does the work of those that do not. The top has no junction: each half posts its
// part there, and every rank combines the two. For two ranks that is all, and one line changes
// hands. Readers of one line are served in turn, so with more ranks each half posts several copies,
// and few ranks watch each.
//
// No rank ends a round before all have begun it, so two sets of places, used in turn, are enough.
// Each rank has its own Board, which one thread at a time may use.
#pragma once

#include "base/causality.h"
#include "coll/call.h"
#include "coll/digest.h"
#include "coll/position.h"
#include "comm/comm.h"
#include "p2p/wait.h"
#include "shm/heap.h"

namespace weft::coll {

// What the ranks must agree on in a round. Sizes from 32 KiB on all look alike.
enum class Agenda : std::uint32_t { Failed };
inline constexpr unsigned agenda_bits = 20;

constexpr Agenda agenda_of(Kind kind, std::size_t size) {
  static_assert(kind_count < 32);
  return Agenda{(static_cast<std::uint32_t>(kind) + 1) << 15 |
                static_cast<std::uint32_t>(std::min<std::size_t>(size, 0x7fff))};
}

struct NoWork {
  void operator()() const {}
};

class Board {
public:
  // The most bytes that a rank can bring to a round. Few ranks can afford more, up to the sizes
  // that an agenda tells apart.
  static constexpr std::size_t least_slot_size = 4096;
  std::size_t slot_size() const {
    const std::size_t share = std::bit_floor(16 * least_slot_size / at_.hierarchy.size());
    return std::max(least_slot_size + cache_line, share) - cache_line;
  }

  Board(Comm &comm, const Position &at) : comm_(comm), at_(at) {}
  ~Board();
  Board(const Board &) = delete;
  Board &operator=(const Board &) = delete;

  // Collective the first time. False on all ranks if there is no memory for it.
  WEFT_INLINE bool open() { return is_open() || (!is_refused_ && set_up()); }
  bool is_open() const { return top_ != nullptr; }

  // Each of these is one round, and throws on all ranks unless their agendas agree.
  WEFT_INLINE void meet(Agenda agenda) { take_part({agenda, 0, true}, 0); }

  // `output` may be `input`. `meanwhile()` runs while the parts travel, and must not throw.
  template <class Work = NoWork>
  WEFT_INLINE void reduce(Agenda agenda, const Reduction &reduction, const std::byte *input,
                          std::byte *output, std::size_t items, std::size_t size,
                          Work meanwhile = {}) {
    const Round round{agenda, size, size <= sizeof(std::uint64_t), &reduction, items};
    std::array<const std::byte *, 2> parts;
    Words words{};
    if (round.is_in_words) [[likely]] {
      words = take_part(round, gather_word(input, size), meanwhile);
      parts = {bytes_of(words[0]), bytes_of(words[1])};
    } else {
      copy_to_peer(slot(rounds_ + 1, at_.me, size), input, size, this);
      take_part(round, 0, meanwhile);
      parts = {slot(rounds_, 0, size), slot(rounds_, middle_, size)};
      // The other half's reading may have taken the slot's lines away.
      if (path_.empty())
        parts[half_] = input;
    }
    reduction.combine(output, parts[0], parts[1], items);
  }

  // Each rank first writes to own_slot(). Until its next round, it may then read all slots.
  std::byte *own_slot(std::size_t size) { return slot(rounds_ + 1, at_.me, size); }
  void share(Agenda agenda, std::size_t size) { take_part({agenda, size, false}, 0); }
  const std::byte *slot_of(int position, std::size_t size) { return slot(rounds_, position, size); }

private:
  using Words = std::array<std::uint64_t, 2>;
  // The number of a round, and below it an agenda.
  using Stamp = std::atomic<std::uint64_t>;

  struct Round {
    Agenda agenda;
    std::size_t size;
    bool is_in_words; // else the parts are in the slots
    const Reduction *reduction = nullptr;
    std::size_t items = 0;
  };

  // The shared memory starts as zeroes. It holds the top, the junctions, the posts, and two sets of
  // slots.
  struct Post {
    std::uint64_t word;
    Stamp stamp;
  };
  // By set and by half. Lines are two apart, since processors fetch them in pairs. Where there are
  // several copies, each half has its own line in each, so that it disturbs the readers only once.
  struct alignas(2 * cache_line) Posts : std::array<std::array<Post, 2>, 2> {};
  static constexpr int readers_of_copy = 4;
  // A half's part ends up in the slot of its first rank. If it is short, that lies beside the
  // stamp.
  struct alignas(2 * cache_line) Head {
    Stamp stamp;
    alignas(std::max_align_t) std::array<std::byte, cache_line - alignof(std::max_align_t)> data;
  };
  struct Top {
    // By set, a bit for each position, mod 64.
    alignas(2 * cache_line) std::array<std::atomic<std::uint64_t>, 2> sleepers;
    std::atomic<std::uint32_t> users;
    bool wakes_surely;
    std::array<std::array<Head, 2>, 2> heads;
  };
  struct alignas(2 * cache_line) Junction {
    std::atomic<std::uint32_t> arrivals;
    std::array<Agenda, 2> agendas;
    Words words;
  };

  static const std::byte *bytes_of(const std::uint64_t &word) {
    return reinterpret_cast<const std::byte *>(&word);
  }
  std::atomic<std::uint64_t> &sleepers() { return top_->sleepers[rounds_ % 2]; }
  Head &head(std::uint64_t round, int half) { return top_->heads[round % 2][half]; }
  Post &post(std::uint64_t round, int half) { return (*watched_[half])[round % 2][half]; }
  Stamp &stamp(int half, bool is_in_words) {
    return is_in_words ? post(rounds_, half).stamp : head(rounds_, half).stamp;
  }
  std::uint64_t stamp_for(Agenda agenda) const {
    return rounds_ << agenda_bits | static_cast<std::uint32_t>(agenda);
  }
  shm::Meeting meeting() const {
    return {static_cast<std::uint32_t>(digest_of(comm_.context, 0)),
            static_cast<std::uint32_t>(rounds_)};
  }
  // Slots lie as close as the size allows, so that short rounds touch few pages.
  std::byte *slot(std::uint64_t round, int position, std::size_t size) {
    if (size <= sizeof(Head::data) && (position == 0 || position == middle_))
      return head(round, position != 0 ? 1 : 0).data.data();
    return slots_[round % 2] + position * round_up(size, cache_line);
  }

  // Returns the words of the two halves.
  template <class Work = NoWork>
  WEFT_INLINE Words take_part(Round round, std::uint64_t word, Work meanwhile = {}) {
    ++rounds_;
    const bool is_last_of_half = path_.empty() || climb(round, word);
    told_other_process.has_happened();
    const std::uint64_t expected = stamp_for(round.agenda);
    if (is_last_of_half) {
      if (round.is_in_words) {
        for (std::size_t at = 0; at < posted_.size(); at += 2) {
          Post &copy = posted_[at][rounds_ % 2][half_];
          copy.word = word;
          copy.stamp.store(expected, std::memory_order_release);
          count(Counter::shared_lines_written);
        }
      } else {
        head(rounds_, half_).stamp.store(expected, std::memory_order_release);
        count(Counter::shared_lines_written, 1 + round.size / cache_line);
      }
    }
    meanwhile();
    // The acquires pair with the releases above.
    const auto is_posted = [&](int half) WEFT_INLINE_LAMBDA {
      return stamp(half, round.is_in_words).load(std::memory_order_acquire) == expected;
    };
    const bool agree = (spin_briefly([&]() WEFT_INLINE_LAMBDA {
                          return is_posted(1 - half_) && (is_last_of_half || is_posted(half_));
                        }) ||
                        await_halves(expected)) &&
                       round.agenda != Agenda::Failed;
    told_other_process.takes_effect();
    Words words{};
    if (round.is_in_words)
      words = {post(rounds_, 0).word, post(rounds_, 1).word};
    // At least one of the two that have posted sees both parts without being woken, and wakes the
    // other. Each looks for sleepers after it has posted its last copy.
    if (is_last_of_half) {
      if (wakes_surely_) {
        shm::note_end_of(meeting());
        std::atomic_thread_fence(std::memory_order_seq_cst); // pairs with the one in a sleeper
      }
      if (sleepers().load(std::memory_order_relaxed) != 0) [[unlikely]]
        wake_sleepers();
    }
    if (!agree) [[unlikely]]
      throw_failure();
    return words;
  }

  bool set_up();
  void use_memory(std::byte *memory);
  void use_posts(std::span<Posts> all, int copy);
  bool climb(Round &round, std::uint64_t &word);
  bool await_halves(std::uint64_t expected);
  void wake_sleepers();
  [[noreturn]] WEFT_COLD void throw_failure();
  std::size_t count_of_posts() const;
  std::size_t bytes_before_slots() const;
  std::size_t bytes_in_all() const;

  Top *top_ = nullptr;
  std::uint64_t rounds_ = 0;
  // The fence costs two ranks a tenth of their time. So it is there only if the ranks were sharing
  // cores when the board was made, and otherwise one that has to sleep takes naps.
  bool wakes_surely_ = false;
  int half_ = 0;
  int middle_ = 0;
  std::array<Posts *, 2> watched_{}; // by half
  std::span<Posts> posted_;          // every second one is of the rank's half
  std::vector<Subtree> path_;        // the junctions from the rank upward
  Junction *junctions_ = nullptr;    // by the middle of their subtrees
  std::array<std::byte *, 2> slots_{};
  Comm &comm_;
  const Position &at_;
  shm::Offset own_block_ = 0; // on the rank that has made it
  std::size_t block_size_ = 0;
  bool is_refused_ = false;
  std::optional<Error> error_; // of the user's operator in this round
};

} // namespace weft::coll
