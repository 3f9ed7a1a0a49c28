// Memory that the ranks of one communicator in one process share, for blocking collectives.
//
// The ranks meet along the layout's tree: notes go up and merge, and the result comes down. Each
// edge of the tree is one cache line, which holds the flags and small values of both its ends. In a
// communicator of one process the two halves of the tree swap their notes instead, so that two
// ranks meet in a single hand-over. Between two meetings, ranks may use each other's buffers.
#pragma once

#include "coll/layout.h"
#include "comm/comm.h"
#include "datatype/reduction.h"

namespace weft::coll {

// What a rank brings to a meeting, and then what it takes from it.
struct Note {
  // The largest value that travels with a note.
  static constexpr std::size_t capacity = 256;
  static constexpr std::uint32_t failed = ~0U;

  // Ranks that bring different labels all take away `failed`. It must tell the size.
  std::uint32_t label;
  std::size_t size = 0;
  const std::byte *value = nullptr;
  std::byte *room = nullptr; // for the merged value
  const Reduction *reduction = nullptr;
  std::size_t items = 0;
};

// A rank's buffers. Written before one meeting, and read by the others until the next.
struct Posting {
  const std::byte *input = nullptr; // packed, as is the output
  std::byte *output = nullptr;
  std::size_t items = 0;
  std::size_t item_size = 0;
  const Buffer *blocks = nullptr; // one for each rank, or one for all

  bool operator==(const Posting &) const = default;
};

// One rank's access to the board of its node.
class BoardUser {
public:
  BoardUser(Comm &comm, const Layout &layout, int me);

  // A meeting is collect() and then spread(). If there are other nodes, the first rank may change
  // the note in between.
  void collect(Note &note);
  void spread(const Note &note);
  // False if the ranks' labels differ.
  bool meet(std::uint32_t label);

  void post(const Posting &posting);
  const Posting &posting_at(int position) const { return members_[position - first_].posting; }

private:
  struct Cell {
    std::atomic<std::uint32_t> round;
    std::uint32_t label;
    std::array<std::byte, 8> value;
  };
  template <class T> using BySideAndParity = std::array<std::array<T, 2>, 2>;

  // A rank is at most one round ahead of its neighbour, hence two cells for each side. The parts
  // are two lines apart, since processors fetch lines in pairs.
  struct Member {
    alignas(2 * cache_line) BySideAndParity<Cell> cells; // of the edge to the member's parent
    alignas(2 * cache_line) Posting posting;
    alignas(2 * cache_line) BySideAndParity<std::array<std::byte, Note::capacity>> long_values;
  };
  static_assert(sizeof(Member::cells) == cache_line);

  struct Edge {
    Member *child = nullptr;
    int side = 0; // the caller's; 1 is the child's
    Doorbell *bell = nullptr;
  };

  static std::shared_ptr<Member[]> attach(Context context, std::uint32_t mailbox, int members);

  std::byte *value_in(const Edge &edge, int side, std::size_t size) const;
  void give(const Edge &edge, const Note &note);
  void wait_for(const Cell &cell);
  const std::byte *take(const Edge &edge, Note &note);
  void merge(const Edge &edge, Note &note);

  Endpoint &owner_;
  std::uint32_t round_ = 0;
  int first_;
  int me_;
  Edge above_;
  bool swaps_ = false;      // whether the edge above joins the two halves
  std::vector<Edge> below_; // the farthest first
  std::shared_ptr<Member[]> members_;
};

} // namespace weft::coll
