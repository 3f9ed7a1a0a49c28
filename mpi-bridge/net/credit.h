// Flow control for eager messages, bounded for each receiving channel however many send to it.
//
// Both sides of a connection count the cost of all its eager messages. The sender may go on up to a
// limit that the receiver raises, in the header of any frame. The receiver keeps some credit
// standing with each sender, from one half of its pool. The other half is for senders that have run
// out and ask. They spend it at once, so idle senders cannot tie it up.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::net {

constexpr std::uint64_t credit_cost(std::size_t message_size) { return message_size + 128; }

struct SendCredit {
  std::uint64_t spent = 0;
  std::uint64_t limit = 0;
  std::uint64_t requested = 0;

  bool covers(std::size_t size) const { return spent + credit_cost(size) <= limit; }
  bool is_awaited() const { return requested > limit; }
};

struct ReceiveCredit {
  std::uint64_t arrived = 0;
  std::uint64_t limit = 0;
  std::uint64_t announced = 0; // the limit that the sender has been told
};

class CreditPool {
public:
  static constexpr std::uint64_t size = std::uint64_t{16} << 20;
  static constexpr std::uint64_t largest_request = std::uint64_t{1} << 20;

  // Granted, and not yet arrived.
  std::uint64_t outstanding() const { return outstanding_; }

  // Gives a new sender enough for its first messages.
  void welcome(ReceiveCredit &credit) {
    ++senders_;
    keep_standing(credit, std::min(window(), first_window));
  }

  void note_arrival(ReceiveCredit &credit, std::size_t message_size) {
    credit.arrived += credit_cost(message_size);
    outstanding_ -= credit_cost(message_size);
  }

  // Refills the standing credit. True if the sender needs to hear of it before long.
  bool top_up(ReceiveCredit &credit) {
    keep_standing(credit, window());
    return credit.limit - credit.announced > credit.announced - credit.arrived;
  }

  // False if the request must wait until earlier ones have been spent.
  bool grant(ReceiveCredit &credit, std::uint64_t requested) {
    const std::uint64_t extra = std::max(requested, credit.limit) - credit.limit;
    if (outstanding_ + extra > size)
      return false;
    credit.limit += extra;
    outstanding_ += extra;
    return true;
  }

private:
  static constexpr std::uint64_t standing_size = size / 2;
  static constexpr std::uint64_t first_window = 32 << 10;
  static constexpr std::uint64_t largest_window = std::uint64_t{4} << 20;

  std::uint64_t window() const { return std::min(standing_size / 2 / senders_, largest_window); }

  void keep_standing(ReceiveCredit &credit, std::uint64_t window) {
    const std::uint64_t held = credit.limit - credit.arrived;
    if (held >= window || outstanding_ >= standing_size)
      return;
    const std::uint64_t extra = std::min(window - held, standing_size - outstanding_);
    credit.limit += extra;
    outstanding_ += extra;
  }

  std::uint64_t outstanding_ = 0;
  std::uint64_t senders_ = 0;
};

} // namespace weft::net
