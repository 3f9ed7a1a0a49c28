// The all-to-alls of small blocks, which travel in bundles.

#include "coll/algorithms.h"
#include "coll/patterns.h"

namespace weft::coll {
namespace {

// The memory that a rank spends on pending messages, unless a single one is larger.
constexpr std::size_t bundles_in_flight = 64 * 1024;
constexpr std::size_t most_bundles_at_once = 8;

// A rank's packed blocks, by the position of the peer. The other ranks of its process use them.
struct Rows {
  const std::byte *sent;
  std::byte *received;
};

// What one rank does for its process: of the processes at distance 0, 1, 2 …, it serves every n-th
// if the process has n ranks. A bundle holds the blocks of each sender in turn.
struct Bundler {
  int distance_at(std::size_t turn) const {
    return plan.at.me - plan.at.process.first + static_cast<int>(turn) * plan.at.process.size();
  }
  Range process_at(int distance) const {
    const Level &processes = plan.hierarchy().processes();
    return processes[(processes.index_at(plan.at.me) + processes.count() + distance) %
                     processes.count()];
  }
  Buffer bundle(std::size_t slot, Range other) const {
    return Buffer::of_bytes(offset_address(room, slot * largest),
                            other.size() * plan.at.process.size() * plan.bytes);
  }

  void pack(std::byte *to, Range receivers) const {
    const std::size_t row = receivers.size() * plan.bytes;
    for (int local = 0; local < plan.at.process.size(); ++local)
      copy_bytes(to + local * row, rows[local].sent + receivers.first * plan.bytes, row);
  }
  void unpack(const std::byte *from, Range senders) const {
    const std::size_t locals = plan.at.process.size();
    for (std::size_t local = 0; local < locals; ++local)
      for (int sender = 0; sender < senders.size(); ++sender)
        copy_bytes(rows[local].received + (senders.first + sender) * plan.bytes,
                   from + (sender * locals + local) * plan.bytes, plan.bytes);
  }

  void trade(std::size_t first_turn, std::size_t end_turn) const {
    for (std::size_t turn = first_turn; turn < end_turn; ++turn) {
      const int distance = distance_at(turn);
      const Range to = process_at(distance);
      const Range from = process_at(-distance);
      const Buffer outgoing = bundle(2 * (turn - first_turn), to);
      const Buffer incoming = bundle(2 * (turn - first_turn) + 1, from);
      plan.schedule.act([this, to, data = outgoing.data()] { pack(data, to); });
      plan.send(to.first + distance % to.size(), outgoing);
      plan.receive(from.first + distance % from.size(), incoming);
    }
    plan.wait();
    for (std::size_t turn = first_turn; turn < end_turn; ++turn) {
      const Range from = process_at(-distance_at(turn));
      plan.schedule.act([this, from, data = bundle(2 * (turn - first_turn) + 1, from).data()] {
        unpack(data, from);
      });
    }
  }

  // Within the process each rank fetches its own blocks.
  void fetch_own() const {
    const Range process = plan.at.process;
    for (int local = 0; local < process.size(); ++local)
      copy_bytes(rows[plan.at.me - process.first].received + (process.first + local) * plan.bytes,
                 rows[local].sent + plan.at.me * plan.bytes, plan.bytes);
  }

  Plan plan;
  const Rows *rows;
  std::size_t largest; // bundle
  std::byte *room;
};

void check_own_block(const Plan &plan) {
  if (const Call &call = plan.call; call.receive.base.bytes() != plan.bytes)
    plan.schedule.act([&call] { copy_block(call.receive.base, call.send.base); }); // throws
}

// `blocks` has one of `size` bytes for each distance from sender to receiver.
void relay_by_distance(const Plan &plan, std::byte *blocks, std::size_t size) {
  Schedule &schedule = plan.schedule;
  const int ranks = plan.comm().size;
  const int me = plan.comm().rank;
  std::byte *const leaving = schedule.scratch(ranks / 2 * size);
  std::byte *const arriving = schedule.scratch(ranks / 2 * size);
  for (int step = 1; step < ranks; step *= 2) {
    // Returns the size of the bundle.
    const auto for_each_run = [=](auto visit) {
      std::size_t done = 0;
      for (int first = step; first < ranks; first += 2 * step) {
        const std::size_t length = std::min(step, ranks - first) * size;
        visit(first * size, std::exchange(done, done + length), length);
      }
      return done;
    };
    const std::size_t bundle = for_each_run([](auto...) {});
    schedule.act([=] {
      for_each_run([=](auto block, auto place, auto length) {
        copy_bytes(leaving + place, blocks + block, length);
      });
    });
    schedule.send({(me + step) % ranks}, Buffer::of_bytes(leaving, bundle));
    schedule.receive({(me + ranks - step) % ranks}, Buffer::of_bytes(arriving, bundle));
    schedule.wait();
    schedule.act([=] {
      for_each_run([=](auto block, auto place, auto length) {
        copy_bytes(blocks + block, arriving + place, length);
      });
    });
  }
}

} // namespace

void alltoall_bruck(const Plan &plan) {
  check_own_block(plan);
  const int ranks = plan.comm().size;
  const int me = plan.comm().rank;
  std::byte *const blocks = plan.schedule.scratch(ranks * plan.bytes);
  const auto block_at = [blocks, size = plan.bytes](int distance) {
    return Buffer::of_bytes(blocks + distance * size, size);
  };
  plan.schedule.act([=, &call = plan.call] {
    for (int distance = 0; distance < ranks; ++distance)
      copy_block(block_at(distance), call.send[(me + distance) % ranks]);
  });
  relay_by_distance(plan, blocks, plan.bytes);
  plan.schedule.act([=, &call = plan.call] {
    for (int distance = 0; distance < ranks; ++distance)
      copy_block(call.receive[(me + ranks - distance) % ranks], block_at(distance));
  });
}

void empty_alltoall(const Plan &plan) { relay_by_distance(plan, plan.schedule.scratch(0), 0); }

void alltoall_aggregated(const Plan &plan) {
  Schedule &schedule = plan.schedule;
  const Hierarchy &hierarchy = plan.hierarchy();
  const Call &call = plan.call;
  check_own_block(plan);
  const PackedBlocks input = PackedBlocks::of(schedule, call.send, hierarchy.size(), &hierarchy);
  input.pack(schedule);
  const PackedBlocks output =
      PackedBlocks::of(schedule, call.receive, hierarchy.size(), &hierarchy);
  Buffer sent = input[hierarchy.whole()];
  if (sent.data() == output[hierarchy.whole()].data()) {
    const Buffer saved = Buffer::of_bytes(schedule.scratch(sent.bytes()), sent.bytes());
    schedule.copy(saved, std::exchange(sent, saved));
  }

  const Level &processes = hierarchy.processes();
  const int locals = plan.at.process.size();
  const int local = plan.at.me - plan.at.process.first;
  const std::size_t first_turn = local == 0 ? 1 : 0;
  const std::size_t turns = (processes.count() - local + locals - 1) / locals;
  std::size_t largest = 0;
  for (int index = 0; index < processes.count(); ++index)
    largest = std::max(largest, processes[index].size() * locals * plan.bytes);
  const std::size_t at_once =
      std::clamp<std::size_t>(bundles_in_flight / largest, 1, most_bundles_at_once);
  std::byte *const room = schedule.scratch(2 * std::min(at_once, turns) * largest);
  const Rows *const rows =
      share_in_process(plan, Rows{sent.data(), output[hierarchy.whole()].data()});
  const Bundler &bundler = *schedule.make(Bundler{plan, rows, largest, room});

  schedule.repeat(0, (turns + at_once - 1) / at_once, [=, &bundler](std::size_t batch) {
    bundler.trade(std::max(batch * at_once, first_turn), std::min((batch + 1) * at_once, turns));
  });
  schedule.act([&bundler] { bundler.fetch_own(); });
  meet_in_process(plan);
  output.unpack(schedule);
}

} // namespace weft::coll
