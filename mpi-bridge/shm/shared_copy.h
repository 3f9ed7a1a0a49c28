// Divides a long copy between its receiver and its sender: one takes pieces from the front and the
// other from the back. Two ranks keep their ends whichever of them sends, so each half stays in the
// same cache. It lies in the receiver's ring, and starts as zeroed memory.
//
// The receiver calls begin(), tells the sender the ticket, and calls finish(). The sender may call
// help() at any later time: a ticket whose copy has ended gets no piece.
#pragma once

#include "base/assertion.h"
#include "base/backoff.h"

#include <algorithm>
#include <atomic>

namespace weft {

class SharedCopy {
public:
  struct Ticket {
    std::uint64_t size;
    std::uint32_t number;
    std::uint16_t pieces;
    bool receiver_takes_front;
  };

  Ticket begin(std::size_t size, std::uint16_t pieces, bool receiver_takes_front) {
    const std::uint32_t number = unclaimed_.load(std::memory_order_relaxed).number + 1;
    unclaimed_.store({number, 0, pieces}, std::memory_order_relaxed);
    helped_.store(0, std::memory_order_relaxed);
    return {size, number, pieces, receiver_takes_front};
  }

  // `copy(offset, size)` returns whether it has succeeded. Returns whether all pieces have.
  template <class Copy> bool finish(const Ticket &ticket, Copy copy) {
    bool succeeded = true;
    std::uint32_t left_to_sender = ticket.pieces;
    for (Piece piece{}; claim(ticket, ticket.receiver_takes_front, piece); --left_to_sender)
      succeeded &= copy(piece.offset, piece.size);
    // The acquire pairs with the release in help().
    for (Backoff backoff; helped_.load(std::memory_order_acquire) % failure != left_to_sender;)
      backoff.pause();
    return succeeded && helped_.load(std::memory_order_relaxed) < failure;
  }

  // A claimed piece keeps the copy from ending, so `copy` may use both ranks' requests.
  template <class Copy> void help(const Ticket &ticket, Copy copy) {
    for (Piece piece{}; claim(ticket, !ticket.receiver_takes_front, piece);) {
      helped_.fetch_add(copy(piece.offset, piece.size) ? 1 : 1 + failure,
                        std::memory_order_release);
    }
  }

private:
  static constexpr std::uint32_t failure = 1 << 16;

  struct alignas(8) Unclaimed {
    std::uint32_t number;
    std::uint16_t first;
    std::uint16_t end;
  };
  struct Piece {
    std::size_t offset;
    std::size_t size;
  };

  bool claim(const Ticket &ticket, bool from_front, Piece &piece) {
    Unclaimed before = unclaimed_.load(std::memory_order_relaxed);
    Unclaimed after{};
    do {
      if (before.number != ticket.number || before.first == before.end)
        return false;
      after = before;
      from_front ? ++after.first : --after.end;
      // Relaxed: the packet that brought the ticket has ordered all that the copy reads.
    } while (!unclaimed_.compare_exchange_weak(before, after, std::memory_order_relaxed));
    const std::size_t step =
        round_up((ticket.size + ticket.pieces - 1) / ticket.pieces, cache_line);
    piece.offset =
        std::min<std::size_t>((from_front ? before.first : after.end) * step, ticket.size);
    piece.size = std::min<std::size_t>(step, ticket.size - piece.offset);
    return true;
  }

  std::atomic<Unclaimed> unclaimed_;
  std::atomic<std::uint32_t> helped_; // pieces, plus `failure` for each that has failed
};

} // namespace weft
