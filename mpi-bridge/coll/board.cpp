#include "coll/board.h"

#include "coll/links.h"
#include "p2p/wait.h"

#include <map>

namespace weft::coll {

// A board stands in the registry only until all its members have found it.
std::shared_ptr<BoardUser::Member[]> BoardUser::attach(Context context, std::uint32_t mailbox,
                                                       int members) {
  struct Unclaimed {
    std::shared_ptr<Member[]> board;
    int claims = 0;
  };
  struct Registry {
    std::mutex mutex;
    std::map<std::pair<Context, std::uint32_t>, Unclaimed> boards;
  };
  // Never destroyed: collectives may still run while the program exits.
  static auto *const registry = new Registry;

  const std::lock_guard guard(registry->mutex);
  const auto entry = registry->boards.try_emplace({context, mailbox}).first;
  if (entry->second.board == nullptr)
    entry->second.board =
        std::unique_ptr<Member[]>(new Member[members]); // leaves the long values untouched
  std::shared_ptr<Member[]> board = entry->second.board;
  if (++entry->second.claims == members)
    registry->boards.erase(entry);
  return board;
}

BoardUser::BoardUser(Comm &comm, const Layout &layout, int me) : owner_(comm.owner), me_(me) {
  const Range node = layout.node_around(me);
  first_ = node.first;
  members_ = attach(comm.context, layout.address_at(first_).mailbox, node.size());

  const auto edge_to = [&](int other) {
    return Edge{&members_[std::max(me, other) - first_], me > other ? 1 : 0,
                &inbox_of(layout.address_at(other).mailbox).doorbell()};
  };
  const Links links = Links::inside_node(layout, node, me, first_);
  for (const Range &child : links.children())
    below_.push_back(edge_to(child.first));
  if (links.parent != Links::none)
    above_ = edge_to(links.parent);
  swaps_ = layout.node_count() == 1 && node.size() > 1 && (me == first_ || me == node.middle);
  if (swaps_ && me == first_) {
    above_ = below_.front();
    below_.erase(below_.begin());
  }
}

WEFT_INLINE std::byte *BoardUser::value_in(const Edge &edge, int side, std::size_t size) const {
  return size <= sizeof(Cell::value) ? edge.child->cells[side][round_ % 2].value.data()
                                     : edge.child->long_values[side][round_ % 2].data();
}

WEFT_INLINE void BoardUser::give(const Edge &edge, const Note &note) {
  copy_bytes(value_in(edge, edge.side, note.size), note.value, note.size);
  Cell &cell = edge.child->cells[edge.side][round_ % 2];
  cell.label = note.label;
  cell.round.store(round_, std::memory_order_release);
  edge.bell->ring();
  count(Counter::shared_lines_written,
        1 + (note.size > sizeof(Cell::value) ? round_up(note.size, cache_line) / cache_line : 0));
}

[[gnu::noinline]] void BoardUser::wait_for(const Cell &cell) {
  wait_until(owner_, [&] { return cell.round.load(std::memory_order_acquire) == round_; });
}

// The value from the other end, or null if the meeting has failed.
WEFT_INLINE const std::byte *BoardUser::take(const Edge &edge, Note &note) {
  const Cell &cell = edge.child->cells[1 - edge.side][round_ % 2];
  // The acquire pairs with the release in give().
  const auto has_come = [&] { return cell.round.load(std::memory_order_acquire) == round_; };
  // A neighbour that needs this rank's progress is not that quick, and gets it a moment later.
  for (unsigned turns = spin_limit / 64; !has_come(); cpu_relax())
    if (turns-- == 0) {
      wait_for(cell);
      break;
    }
  if (cell.label != note.label) [[unlikely]]
    note.label = Note::failed;
  return note.label != Note::failed ? value_in(edge, 1 - edge.side, note.size) : nullptr;
}

WEFT_INLINE void BoardUser::merge(const Edge &edge, Note &note) {
  const std::byte *const theirs = take(edge, note);
  if (theirs == nullptr || note.size == 0)
    return;
  note.reduction->combine(note.room, edge.side == 0 ? note.value : theirs,
                          edge.side == 0 ? theirs : note.value, note.items);
  note.value = note.room;
}

void BoardUser::collect(Note &note) {
  ++round_;
  for (auto edge = below_.rbegin(); edge != below_.rend(); ++edge)
    merge(*edge, note);
  if (above_.child == nullptr)
    return;
  give(above_, note);
  if (swaps_) {
    merge(above_, note);
  } else if (const std::byte *result = take(above_, note)) {
    copy_bytes(note.room, result, note.size);
    note.value = note.room;
  }
}

void BoardUser::spread(const Note &note) {
  for (const Edge &edge : below_)
    give(edge, note);
}

// Inlined, so that all that concerns values drops out.
[[gnu::flatten]] bool BoardUser::meet(std::uint32_t label) {
  Note note{label};
  collect(note);
  spread(note);
  return note.label != Note::failed;
}

void BoardUser::post(const Posting &posting) {
  // In a loop it rarely changes, and then stays in the readers' caches.
  Posting &mine = members_[me_ - first_].posting;
  if (mine != posting) {
    mine = posting;
    count(Counter::shared_lines_written);
  }
}

} // namespace weft::coll
