#include "io/collective.h"

#include "derive/deliver.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/wait.h"

#include <deque>

namespace weft::io {
namespace {

// Pieces that lie further apart than this, on average, gain nothing from a copy that merges them.
constexpr std::size_t merging_distance = 64 << 10;
// So many system calls on a local file take less time than the steps of merging.
constexpr std::size_t few_pieces = 4;
// Bounds an aggregator's memory, whatever the file system's stripes are.
constexpr Offset largest_striping_unit = 64 << 20;

constexpr int runs_tag = 1;
constexpr int data_tag = 2;

enum class Merging : std::uint8_t { None, WithinProcesses, AcrossProcesses };
// What one rank thinks of merging. The greatest counts.
enum Wish : std::uint8_t { Indifferent, Gains, Refuses };

// Collective.
Merging choose_merging(Comm &comm, Agreement &agreement, const Access *access, ProcessSpan *span) {
  Range range;
  std::size_t own_pieces = 0;
  Wish wish = Refuses;
  agreement.attempt([&] {
    // An atomic access must stay in one piece, under one lock.
    const bool may_merge = span != nullptr && access->is_in_order() && !access->setting.atomic;
    range = access->range();
    own_pieces = access->pieces();
    if (!may_merge)
      return;
    span->add(range);
    wish = own_pieces <= few_pieces && access->storage().is_local() ? Indifferent : Gains;
  });
  const auto [not_begin, end, most_pieces, strongest_wish] =
      agreement.meet(range.empty() ? INT64_MIN : ~range.begin, range.end, own_pieces, wish);
  const Range of_process = span != nullptr && coll::leads_process(comm) ? span->take() : Range{};
  range = {~not_begin, end};
  const Choice choice = merging_in(access->setting.hints, access->direction);
  if (strongest_wish == Refuses || range.empty() || choice == Choice::Disable)
    return Merging::None;
  if (choice == Choice::Enable)
    return Merging::AcrossProcesses;
  if (strongest_wish == Indifferent ||
      range.size() / comm.size / std::max<std::int64_t>(most_pieces, 1) >= merging_distance)
    return Merging::None;

  std::array<std::uint64_t, 3> sums{own_pieces, own_pieces != 0 ? 1U : 0U, of_process.size()};
  add_up(comm, sums);
  const auto [pieces, active_ranks, spans] = sums;
  if (active_ranks < 2 || range.size() / pieces >= merging_distance)
    return Merging::None;
  // If the processes' parts fit side by side, they hardly interleave.
  if (spans > range.size())
    return Merging::AcrossProcesses;
  return std::ssize(comm.group->leaders()) < comm.size ? Merging::WithinProcesses : Merging::None;
}

// Deals the stripes of a file to ranks, one to each in a round.
class Aggregators {
public:
  Aggregators(const Comm &comm, const FileHints &hints, Merging merging)
      : ranks_(comm.size), stripe_size_(hints.merge_buffer) {
    if (merging == Merging::WithinProcesses) {
      local_ranks_ = comm.group->local_ranks();
      count_ = std::ssize(local_ranks_);
    } else {
      count_ = std::ssize(comm.group->leaders()) * hints.aggregators_in_a_process;
    }
    count_ = std::min<Offset>(count_, hints.aggregators);
    // No two aggregators then compete for a stripe of the file system, and each uses few devices.
    if (const Offset unit = std::min<Offset>(hints.striping.unit, largest_striping_unit))
      stripe_size_ = std::max(unit, stripe_size_ / unit * unit);
    if (const int factor = hints.striping.factor; factor > 0 && count_ > factor)
      count_ -= count_ % factor;
  }

  Range stripe_at(Offset offset) const {
    const Offset begin = offset / stripe_size_ * stripe_size_;
    return {begin, begin + stripe_size_};
  }
  Offset round_at(Offset offset) const { return offset / stripe_size_ / count_; }
  int rank_at(Offset offset) const {
    const Offset index = offset / stripe_size_ % count_;
    return local_ranks_.empty() ? static_cast<int>(index * ranks_ / count_) : local_ranks_[index];
  }

private:
  int ranks_;
  std::span<const int> local_ranks_; // empty unless only they aggregate for this process
  Offset count_;
  Offset stripe_size_;
};

// One rank's bytes in one stripe.
struct Share {
  int recipient; // the aggregator
  int rank;
  Range range;
  Portion part;
  const Access *access; // in its own process
};

class Merger {
public:
  Merger(Comm &comm, Agreement &agreement, const Access &own, Merging merging)
      : comm_(comm), agreement_(agreement), own_(own),
        aggregators_(comm, own.setting.hints, merging) {}

  // Peers wait for this rank, and use its buffer, so it cannot leave early: a failure of the file
  // only stops its system calls. All ranks take their rounds in order, so none can block another.
  void run() noexcept {
    const std::vector<Share> own = own_shares();
    std::vector<Share> announced = deliver_to_recipients(comm_, own);
    // The local ranks come first, while the others' messages are under way.
    std::ranges::sort(announced, {}, [&](const Share &share) {
      return std::tuple(round_of(share), !is_local(share.rank), share.rank);
    });
    std::span<const Share> to_give = own;
    std::span<const Share> to_take = announced;
    while (!to_give.empty() || !to_take.empty()) {
      const Offset round = std::min(next_round(to_give), next_round(to_take));
      for (const Share &share : take_round(to_give, round))
        if (!is_local(share.recipient))
          contribute(share);
      if (const std::span shares = take_round(to_take, round); !shares.empty())
        aggregate(shares);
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

  bool is_local(int rank) const { return comm_.peers[rank].process == process.rank; }
  bool writes() const { return own_.direction == Direction::Write; }
  template <class T> static Buffer bytes_of(std::span<T> items) {
    return Buffer::of_bytes(items.data(), items.size_bytes());
  }

  Offset round_of(const Share &share) const { return aggregators_.round_at(share.range.begin); }
  Offset next_round(std::span<const Share> shares) const {
    return shares.empty() ? INT64_MAX : round_of(shares.front());
  }
  // Splits off the leading shares that belong to a round.
  std::span<const Share> take_round(std::span<const Share> &shares, Offset round) const {
    const auto end =
        std::ranges::find_if(shares, [&](const Share &each) { return round_of(each) != round; });
    const std::span taken(shares.begin(), end);
    shares = shares.subspan(taken.size());
    return taken;
  }

  std::vector<Share> own_shares() const {
    std::vector<Share> shares;
    const Portion whole = own_.portion();
    for (std::size_t done = 0; done < whole.size; done += shares.back().part.size) {
      const Offset offset = own_.view().offset_at(whole.position + done);
      const Portion part = own_.portion_in(aggregators_.stripe_at(offset));
      shares.push_back({aggregators_.rank_at(offset), comm_.rank,
                        own_.view().range_of(part.position, part.size), part, &own_});
    }
    return shares;
  }

  void contribute(const Share &share) {
    const int aggregator = share.recipient;
    Contribution &mine = contributions_.emplace_back(comm_.owner.main, share.part);
    own_.view().for_each_run(mine.part.position, mine.part.size,
                             [&](const Run &run) { mine.runs.push_back(run); });
    if (!writes())
      start_receive(mine.data_request, comm_.pattern(aggregator, data_tag),
                    bytes_of(own_.destination(mine.part, mine.scratch)));
    start_send(mine.runs_request, comm_.route(aggregator, runs_tag),
               bytes_of(std::span(mine.runs)));
    if (writes())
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

  void aggregate(std::span<const Share> shares) {
    Range range;
    for (const Share &share : shares)
      range = range.joined(share.range);
    sieve_.place(range);
    if (!writes())
      agreement_.attempt([&] {
        if (sieve_.load(own_.storage()) < range.end)
          fail(MPI_ERR_IO, "the file has shrunk while it was being read");
      });
    for (const Share &share : shares)
      if (!is_local(share.rank))
        serve(share);
      else if (writes())
        share.access->put_into(sieve_, share.part, scratch_);
      else
        share.access->get_from(sieve_, share.part, scratch_);
    if (writes())
      agreement_.attempt([&] { sieve_.store(own_.storage(), own_.may_fill_holes(), nullptr); });
  }

  void serve(const Share &share) {
    const int rank = share.rank;
    const Envelope pattern = comm_.pattern(rank, runs_tag);
    std::size_t size = 0;
    const auto has_arrived = [&] {
      const std::optional<ProbedMessage> message = probe(comm_.owner.main, pattern, false);
      size = message ? message->size : 0;
      return message.has_value();
    };
    wait_until(comm_.owner.main, has_arrived, {.probe = &pattern});
    runs_.resize(size / sizeof(Run));
    receive(comm_.owner.main, pattern, bytes_of(std::span(runs_)));
    scratch_.resize(std::max(share.part.size, scratch_.size()));
    const Buffer data = Buffer::of_bytes(scratch_.data(), share.part.size);
    if (writes()) {
      receive(comm_.owner.main, comm_.pattern(rank, data_tag), data);
      for (const std::byte *next = scratch_.data(); const Run &run : runs_)
        next = sieve_.put(run, next);
    } else {
      for (std::byte *next = scratch_.data(); const Run &run : runs_)
        next = sieve_.get(run, next);
      send(comm_.owner.main, comm_.route(rank, data_tag), data);
    }
  }

  Comm &comm_;
  Agreement &agreement_;
  const Access &own_;
  Aggregators aggregators_;
  Sieve sieve_;
  Scratch scratch_;
  std::vector<Run> runs_;
  std::deque<Contribution> contributions_;
};

} // namespace

std::size_t perform_together(Comm &comm, Agreement &agreement, Access *access, ProcessSpan *span) {
  const Merging merging = choose_merging(comm, agreement, access, span);
  if (merging == Merging::None) {
    std::size_t moved = 0;
    agreement.attempt([&] { moved = access->perform(); });
    agreement.meet();
    return moved;
  }
  if (access->direction == Direction::Read) {
    // Only now have all ranks finished what they wrote before this call.
    Offset size = 0;
    if (comm.rank == 0)
      agreement.attempt([&] { size = access->storage().size(); });
    access->end_before(agreement.meet(size)[0]);
  }
  Merger(comm, agreement, *access, merging).run();
  agreement.meet();
  return access->portion().size;
}

} // namespace weft::io
