#include "coll/board.h"

#include "coll/tag.h"
#include "p2p/receive.h"
#include "p2p/send.h"

namespace weft::coll {

Board::~Board() {
  if (top_ == nullptr)
    return;
  top_->users.fetch_sub(1, std::memory_order_release);
  if (own_block_ != 0)
    shm::own_heap().release_when_unused(own_block_, block_size_, top_->users);
}

std::size_t Board::count_of_posts() const {
  const int copies = (at_.hierarchy.size() + readers_of_copy - 1) / readers_of_copy;
  return copies == 1 ? 1 : 2 * copies;
}

std::size_t Board::bytes_before_slots() const {
  return sizeof(Top) + at_.hierarchy.size() * sizeof(Junction) + count_of_posts() * sizeof(Posts);
}

// In few sizes, since the heap reuses a block only for the same size.
std::size_t Board::bytes_in_all() const {
  return round_up(bytes_before_slots(), page_size()) +
         std::bit_ceil(2 * at_.hierarchy.size() * slot_size());
}

bool Board::set_up() {
  const Hierarchy &hierarchy = at_.hierarchy;
  const int maker = hierarchy.rank_at(0);
  shm::Offset block = 0;
  const Buffer key = Buffer::of_bytes(&block, sizeof block);
  if (comm_.rank == maker) {
    try {
      block_size_ = bytes_in_all();
      block = own_block_ = shm::own_heap().allocate(block_size_, bytes_before_slots());
      Top &top = *reinterpret_cast<Top *>(shm::own_heap().resolve(block));
      top.users = hierarchy.size();
      top.wakes_surely = must_share_core();
    } catch (const Error &) { // NOLINT(bugprone-empty-catch): which costs only speed
    }
  }
  const Tree tree = at_.tree(hierarchy.whole());
  if (tree.has_parent())
    receive(comm_.owner.main,
            comm_.pattern(hierarchy.rank_at(tree.parent), tag::board_key, Subcontext::Collective),
            key);
  for (const Range &child : tree.children())
    send(comm_.owner.main,
         comm_.route(hierarchy.rank_at(child.first), tag::board_key, Subcontext::Collective), key);
  is_refused_ = block == 0;
  if (!is_refused_)
    use_memory(shm::resolve(comm_.peers[maker].process, block));
  return !is_refused_;
}

void Board::use_memory(std::byte *memory) {
  const Hierarchy &hierarchy = at_.hierarchy;
  middle_ = hierarchy.whole().middle;
  half_ = at_.me >= middle_ ? 1 : 0;
  for (Subtree tree = hierarchy.half(hierarchy.whole(), half_ != 0); tree.size() > 1;
       tree = hierarchy.half(tree, at_.me >= tree.middle))
    path_.insert(path_.begin(), tree);
  junctions_ = reinterpret_cast<Junction *>(memory + sizeof(Top));
  use_posts({reinterpret_cast<Posts *>(junctions_ + hierarchy.size()), count_of_posts()},
            at_.me / readers_of_copy);
  slots_[0] = memory + bytes_before_slots();
  slots_[1] = slots_[0] + hierarchy.size() * slot_size();
  top_ = reinterpret_cast<Top *>(memory);
  wakes_surely_ = top_->wakes_surely;
}

void Board::use_posts(std::span<Posts> all, int copy) {
  const int apart = all.size() > 1 ? 1 : 0;
  watched_ = {&all[2 * copy], &all[2 * copy + apart]};
  posted_ = all.subspan(half_ * apart);
}

// False if another rank climbs on in this one's place. A subtree's part ends up in `word`, or in
// the slot of its first position.
bool Board::climb(Round &round, std::uint64_t &word) {
  for (const Subtree &tree : path_) {
    Junction &junction = junctions_[tree.middle];
    const int side = at_.me >= tree.middle ? 1 : 0;
    junction.agendas[side] = round.agenda;
    junction.words[side] = word;
    count(Counter::shared_lines_written, 1 + round.size / cache_line);
    told_other_process.has_happened();
    // The first one's release pairs with the second one's acquire.
    if (junction.arrivals.fetch_add(1, std::memory_order_acq_rel) % 2 == 0)
      return false;
    told_other_process.takes_effect();
    if (junction.agendas[1 - side] != round.agenda)
      round.agenda = Agenda::Failed;
    if (round.agenda == Agenda::Failed || round.reduction == nullptr)
      continue;
    try {
      if (round.is_in_words) {
        round.reduction->combine(reinterpret_cast<std::byte *>(&word), bytes_of(junction.words[0]),
                                 bytes_of(junction.words[1]), round.items);
      } else {
        std::byte *const left = slot(rounds_, tree.first, round.size);
        round.reduction->combine(left, left, slot(rounds_, tree.middle, round.size), round.items);
      }
    } catch (const std::exception &) {
      error_ = current_error();
      round.agenda = Agenda::Failed;
    }
  }
  return true;
}

// Returns whether both halves have posted the expected stamp. One that disagrees may post
// elsewhere.
bool Board::await_halves(std::uint64_t expected) {
  std::array<std::uint64_t, 2> found{};
  const auto is_posted = [&](int half) {
    return std::ranges::any_of(std::array{true, false}, [&](bool is_in_words) {
      found[half] = stamp(half, is_in_words).load(std::memory_order_acquire);
      return (found[half] ^ expected) >> agenda_bits == 0;
    });
  };
  wait_until(comm_.owner.main, [&] { return is_posted(0) && is_posted(1); },
             {.rings_no_bell = !wakes_surely_,
              .sleepers = &sleepers(),
              .sleeper_bit = std::uint64_t{1} << at_.me % 64,
              .meeting = meeting()});
  return found[0] == expected && found[1] == expected;
}

void Board::wake_sleepers() {
  const std::uint64_t asleep = sleepers().exchange(0);
  for (int position = 0; position < at_.hierarchy.size(); ++position)
    if ((asleep >> position % 64 & 1) != 0)
      shm::doorbell_of(comm_.peers[at_.hierarchy.rank_at(position)]).ring_after_fence();
}

void Board::throw_failure() {
  if (const std::optional<Error> error = std::exchange(error_, std::nullopt))
    throw Error(*error);
  fail(MPI_ERR_TRUNCATE, "another rank has failed, or the ranks disagree on the collective, its "
                         "counts or its datatypes; WEFT_CHECK=1 names both sides");
}

} // namespace weft::coll
