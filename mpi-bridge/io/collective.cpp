#include "io/collective.h"

#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/wait.h"

#include <deque>
#include <map>

namespace weft::io {
namespace {

// Pieces that lie further apart than this, on average, gain nothing from a copy that merges them.
constexpr std::size_t merging_distance = 64 << 10;
// Ranks talk to every aggregator of other processes, so those are few.
constexpr int aggregators_in_a_process = 4;

constexpr int runs_tag = 1;
constexpr int data_tag = 2;

struct Participant {
  const Access *access; // in its own process
  Range range;
  std::size_t pieces;
  int process;
  bool in_order;
  FileHints hints; // rank 0's count
};

bool is_worth_merging(std::span<const Participant> all, Direction direction) {
  Range range;
  std::size_t pieces = 0;
  int active = 0;
  for (const Participant &each : all) {
    if (!each.in_order)
      return false;
    range = range.joined(each.range);
    pieces += each.pieces;
    active += each.pieces != 0 ? 1 : 0;
  }
  const FileHints &hints = all[0].hints;
  const Choice choice = direction == Direction::Write ? hints.merge_writes : hints.merge_reads;
  // Even on request, there are never more stripes than pieces.
  const std::size_t distance = choice == Choice::Enable ? hints.buffer_size : merging_distance;
  return choice != Choice::Disable && active > 1 && range.size() / pieces < distance;
}

// If so, each process merges its own ranks' pieces, and nothing is sent.
bool processes_are_apart(std::span<const Participant> all) {
  std::map<int, Range> by_process;
  for (const Participant &each : all)
    by_process[each.process] = by_process[each.process].joined(each.range);
  std::vector<Range> ranges;
  for (const auto &[number, range] : by_process)
    if (!range.empty())
      ranges.push_back(range);
  std::ranges::sort(ranges, {}, &Range::begin);
  return std::ranges::adjacent_find(ranges, &Range::overlaps) == ranges.end();
}

class Merger {
public:
  Merger(Comm &comm, Agreement &agreement, const Access &own, std::span<const Participant> all)
      : comm_(comm), agreement_(agreement), own_(own), all_(all),
        stripe_size_(static_cast<Offset>(all[0].hints.buffer_size)) {
    const bool apart = processes_are_apart(all);
    std::map<int, int> taken;
    std::vector<std::pair<int, int>> candidates; // by their turn in their process
    for (int rank = 0; rank < comm.size; ++rank) {
      if (apart && !is_local(rank))
        continue;
      if (!all[rank].range.empty())
        members_.push_back(rank);
      range_ = range_.joined(all[rank].range);
      if (const int turn = taken[all[rank].process]++; apart || turn < aggregators_in_a_process)
        candidates.emplace_back(turn, rank);
    }
    std::ranges::sort(candidates);
    const auto limit = static_cast<std::size_t>(all[0].hints.aggregators);
    for (const auto &[turn, rank] : candidates)
      if (limit == 0 || aggregators_.size() < limit)
        aggregators_.push_back(rank);
  }

  // In each round, every aggregator has one stripe. Peers wait for this rank, and use its buffer,
  // so it cannot leave early: a failure of the file only stops its system calls.
  void run() noexcept {
    const auto round_size = static_cast<Offset>(aggregators_.size()) * stripe_size_;
    for (Offset begin = range_.begin / stripe_size_ * stripe_size_; begin < range_.end;
         begin += round_size) {
      Range mine;
      for (std::size_t index = 0; index < aggregators_.size(); ++index) {
        const Offset start = begin + static_cast<Offset>(index) * stripe_size_;
        const Range stripe = range_.within({start, start + stripe_size_});
        if (aggregators_[index] == comm_.rank)
          mine = stripe;
        else if (!is_local(aggregators_[index]) && stripe.overlaps(own_.range()))
          contribute(aggregators_[index], stripe);
      }
      if (!mine.empty())
        aggregate(mine);
      finish_contributions();
    }
  }

private:
  struct Contribution {
    Contribution(Endpoint &owner, Portion its_part)
        : part(its_part), runs_request(owner), data_request(owner) {}

    Portion part;
    std::vector<Run> runs;
    Scratch scratch;
    Request runs_request;
    Request data_request;
  };

  bool is_local(int rank) const { return all_[rank].process == process.rank; }
  bool writes() const { return own_.direction == Direction::Write; }
  template <class T> static Buffer bytes_of(std::span<T> items) {
    return Buffer::of_bytes(items.data(), items.size_bytes());
  }

  void contribute(int aggregator, Range stripe) {
    Contribution &mine = contributions_.emplace_back(comm_.owner, own_.portion_in(stripe));
    own_.view().for_each_run(mine.part.position, mine.part.size,
                             [&](const Run &run) { mine.runs.push_back(run); });
    if (mine.part.size != 0 && !writes())
      start_receive(mine.data_request, comm_.pattern(aggregator, data_tag),
                    bytes_of(own_.destination(mine.part, mine.scratch)));
    start_send(mine.runs_request, comm_.route(aggregator, runs_tag),
               bytes_of(std::span(mine.runs)));
    if (mine.part.size != 0 && writes())
      start_send(mine.data_request, comm_.route(aggregator, data_tag),
                 bytes_of(own_.source(mine.part, mine.scratch)));
  }

  void finish_contributions() {
    for (Contribution &mine : contributions_) {
      wait(mine.runs_request);
      wait(mine.data_request);
      if (!writes())
        own_.deliver(mine.part, mine.scratch.data());
    }
    contributions_.clear();
  }

  void aggregate(Range stripe) {
    sieve_.place(stripe);
    if (!writes())
      agreement_.attempt([&] {
        if (sieve_.load(own_.storage()) < stripe.end)
          fail(MPI_ERR_IO, "the file has shrunk while it was being read");
      });
    // The local ranks come first, while the others' messages are under way.
    for (const int rank : members_)
      if (const Access *access = all_[rank].access;
          is_local(rank) && all_[rank].range.overlaps(stripe)) {
        if (writes())
          access->put_into(sieve_, access->portion_in(stripe), scratch_);
        else
          access->get_from(sieve_, access->portion_in(stripe), scratch_);
      }
    for (const int rank : members_)
      if (!is_local(rank) && all_[rank].range.overlaps(stripe))
        serve(rank);
    if (writes())
      agreement_.attempt([&] { own_.store(sieve_, false); });
  }

  void serve(int rank) {
    const Envelope pattern = comm_.pattern(rank, runs_tag);
    std::size_t size = 0;
    const auto has_arrived = [&] {
      const std::optional<ProbedMessage> message = probe(comm_.owner, pattern, false);
      size = message ? message->size : 0;
      return message.has_value();
    };
    wait_until(comm_.owner, has_arrived, {.probe = &pattern});
    runs_.resize(size / sizeof(Run));
    receive(comm_.owner, pattern, bytes_of(std::span(runs_)));
    size = 0;
    for (const Run &run : runs_)
      size += run.bytes();
    if (size == 0)
      return;
    scratch_.resize(std::max(size, scratch_.size()));
    const Buffer data = Buffer::of_bytes(scratch_.data(), size);
    if (writes()) {
      receive(comm_.owner, comm_.pattern(rank, data_tag), data);
      for (const std::byte *next = scratch_.data(); const Run &run : runs_)
        next = sieve_.put(run, next);
    } else {
      for (std::byte *next = scratch_.data(); const Run &run : runs_)
        next = sieve_.get(run, next);
      send(comm_.owner, comm_.route(rank, data_tag), data);
    }
  }

  Comm &comm_;
  Agreement &agreement_;
  const Access &own_;
  std::span<const Participant> all_;
  Offset stripe_size_;
  std::vector<int> members_; // those with data that this rank's aggregators take
  std::vector<int> aggregators_;
  Range range_;
  Sieve sieve_;
  Scratch scratch_;
  std::vector<Run> runs_;
  std::deque<Contribution> contributions_;
};

} // namespace

std::size_t perform_together(Comm &comm, Agreement &agreement, Access *access) {
  Participant mine{};
  agreement.attempt([&] {
    // An atomic access must stay in one piece, under one lock.
    const bool may_merge = access->is_in_order() && !access->setting.atomic;
    mine = {access,       access->range(), access->pieces(),
            process.rank, may_merge,       access->setting.hints};
  });
  Table<Participant> all = agreement.meet(mine);
  std::size_t moved = 0;
  if (!is_worth_merging(*all, access->direction)) {
    agreement.attempt([&] { moved = access->perform(); });
    agreement.meet();
    return moved;
  }
  if (access->direction == Direction::Read) {
    // Only now have all ranks finished what they wrote before this call.
    agreement.attempt([&] { access->end_before(access->storage().size()); });
    mine.range = access->range();
    all = agreement.meet(mine);
  }
  Merger(comm, agreement, *access, *all).run();
  agreement.meet();
  return access->portion().size;
}

} // namespace weft::io
