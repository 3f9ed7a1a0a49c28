// Flow control for eager messages, bounded for each receiving channel however many send to it.
//
// Both sides of a connection count the cost of all its eager messages. The sender may go on up to a
// limit that the receiver raises, in the header of any frame. The receiver keeps an allowance of
// credit standing with each sender. That is a small share at first, and doubles while it holds the
// sender up. When the pool runs short, senders that have fallen idle are asked to return all but
// their share. The last quarter of the pool is for senders that have run out and ask. They spend it
// at once, so nobody can tie it up.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::net {

constexpr std::uint64_t credit_cost(std::size_t message_size) { return message_size + 128; }

struct SendCredit {
  std::uint64_t spent = 0;
  std::uint64_t limit = 0;
  std::uint64_t requested = 0;

  bool try_spend(std::size_t message_size) {
    const bool is_covered = spent + credit_cost(message_size) <= limit;
    spent += is_covered ? credit_cost(message_size) : 0;
    return is_covered;
  }
  bool is_awaited() const { return requested > limit; }

  // Spends all but `kept` on nothing, and returns how much that was.
  std::uint64_t give_up(std::uint64_t kept) {
    const std::uint64_t surplus = std::max(limit - spent, kept) - kept;
    spent += surplus;
    return surplus;
  }
};

struct ReceiveCredit {
  std::uint64_t arrived = 0;
  std::uint64_t limit = 0;
  std::uint64_t announced = 0; // the limit that the sender has been told
  std::uint32_t allowance = 0; // 0 for the share that every sender has
  bool has_sent = false;       // since the last search for idle senders
  bool is_recalled = false;

  std::uint64_t held() const { return limit - arrived; }
};

class CreditPool {
public:
  static constexpr std::uint64_t size = std::uint64_t{16} << 20;
  static constexpr std::uint64_t largest_request = std::uint64_t{1} << 20;

  // Granted, and not yet arrived.
  std::uint64_t outstanding() const { return outstanding_; }
  // What a sender keeps while it is idle.
  std::uint64_t share() const { return std::min(size / 8 / senders_, largest_share); }

  void welcome(ReceiveCredit &credit) {
    ++senders_;
    refill(credit);
  }
  // For a sender whose connection has ended, or never came about.
  void dismiss(const ReceiveCredit &credit) {
    --senders_;
    outstanding_ -= credit.held();
  }

  void note_arrival(ReceiveCredit &credit, std::size_t message_size) {
    credit.arrived += credit_cost(message_size);
    credit.has_sent = true;
    outstanding_ -= credit_cost(message_size);
  }

  // For a sender that lacked credit, or was about to.
  void widen(ReceiveCredit &credit, std::uint64_t at_least = 0) const {
    credit.allowance = static_cast<std::uint32_t>(std::min(
        2 * std::max<std::uint64_t>({credit.allowance, share(), at_least}), largest_allowance));
    credit.has_sent = true;
  }

  // Refills the allowance. True if the sender needs to hear of it before long.
  bool top_up(ReceiveCredit &credit) {
    refill(credit);
    if (credit.limit - credit.announced <= credit.announced - credit.arrived)
      return false;
    // No answer has carried the news, so the sender streams.
    widen(credit);
    refill(credit);
    return true;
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

  // Whether an allowance could not be filled since the last call.
  bool has_run_short() { return std::exchange(has_run_short_, false); }

  // One step of a search for idle senders. True if this one is to return all but share().
  bool recalls(ReceiveCredit &credit) const {
    if (std::exchange(credit.has_sent, false) || credit.is_recalled || credit.held() <= 2 * share())
      return false;
    credit.allowance = 0;
    return credit.is_recalled = true;
  }
  void take_back(ReceiveCredit &credit, std::uint64_t returned) {
    credit.arrived += returned;
    credit.is_recalled = false;
    outstanding_ -= returned;
  }

private:
  static constexpr std::uint64_t largest_share = 32 << 10;
  static constexpr std::uint64_t largest_allowance = std::uint64_t{4} << 20;

  // Wide allowances stop at half of the pool, which leaves a quarter for the shares of late
  // senders.
  void refill(ReceiveCredit &credit) {
    fill_up_to(credit, share(), size / 4 * 3);
    fill_up_to(credit, credit.allowance, size / 2);
  }

  void fill_up_to(ReceiveCredit &credit, std::uint64_t allowance, std::uint64_t most_outstanding) {
    if (credit.held() >= allowance)
      return;
    const std::uint64_t room = std::max(most_outstanding, outstanding_) - outstanding_;
    const std::uint64_t extra = std::min(allowance - credit.held(), room);
    credit.limit += extra;
    outstanding_ += extra;
    has_run_short_ |= credit.held() < allowance;
  }

  std::uint64_t outstanding_ = 0;
  std::uint64_t senders_ = 0;
  bool has_run_short_ = false;
};

} // namespace weft::net
