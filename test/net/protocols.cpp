// The channels' protocols on the simulated network, and the counts of one
// process in a large job. `protocols PROCESSES` prints those for a full
// all-to-all.
// RUN: %unitxx -O1 -g1 -fno-omit-frame-pointer %s -o %t
// RUN: %run %t | FileCheck %s

// CHECK:      10 x 128: {{.*}} MiB, {{.*}} connections, an idle poll takes [[#POLL:]] instructions
// CHECK-NEXT: 1000 x 128: {{.*}} MiB, {{.*}} connections, an idle poll takes [[#POLL]] instructions
// CHECK-NEXT: done

#include "Inputs/fabric.h"

#include <csignal>
#include <list>
#include <malloc.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

std::byte byte_of(int source, int tag, std::size_t index) {
  return static_cast<std::byte>(source * 31 + tag * 7 + index % 251);
}

void expect_silence(Fabric &fabric) {
  MessageCounts counts;
  for (const auto &[number, process] : fabric.processes)
    for (const Channel &channel : process->channels)
      channel.add_message_counts(counts);
  EXPECT(counts.sent == counts.received && counts.unfinished == 0);
}

struct Message {
  Message(Envelope envelope, std::size_t size)
      : envelope(envelope), bytes(size), done(bytes) {}

  Envelope envelope;
  std::vector<std::byte> bytes;
  Done done;
  bool is_synchronous = false;
  bool is_matched = false;
};

// Random sends, cancels, receives and polls. The tags count the messages of a
// pair of ranks.
class RandomJob {
public:
  explicit RandomJob(std::uint32_t seed) : random_(seed) {
    fabric_.seed = seed;
    for (int number = 0; number < processes; ++number)
      processes_.emplace_back(fabric_, number, threads);
  }

  void run() {
    for (int step = 0; step < 1500; ++step) {
      SimulatedProcess &process = processes_[draw(processes)];
      const int thread = draw(threads), action = draw(8);
      if (action < 3)
        send(process, thread);
      else if (action < 5)
        receive(process, thread);
      else if (action < 7)
        process.channels[thread].poll(nullptr);
      else if (!process.take_contacts())
        for (int searches = draw(3); searches != 0; --searches)
          process.channels[thread].close_idle_connections();
    }
    for (bool worked = true; worked;) {
      worked = fabric_.poll();
      for (SimulatedProcess &process : processes_)
        for (int thread = 0; thread < threads; ++thread)
          while (receive(process, thread))
            worked = true;
    }
    check();
    expect_direct_connections_to_close();
  }

private:
  static constexpr int processes = 3, threads = 3;

  int draw(int bound) { return static_cast<int>(random_() % bound); }

  void send(SimulatedProcess &process, int thread) {
    constexpr std::array<std::size_t, 12> sizes{
        0, 1, 8, 8, 8, 100, 100, 3000, 8192, 8193, 65536, 65537};
    const ChannelId to{(process.number + 1 + draw(processes - 1)) % processes,
                       draw(threads)};
    const int source = process.number * threads + thread;
    auto &sent = sent_[{source, to.process * threads + to.channel}];
    const int tag = static_cast<int>(sent.size());
    Message &message =
        sent.emplace_back(Envelope{0, source, tag}, sizes[draw(sizes.size())]);
    for (std::size_t index = 0; index < message.bytes.size(); index += 97)
      message.bytes[index] = byte_of(source, tag, index);
    message.is_synchronous = draw(4) == 0;
    process.send(thread, to, tag, message.done,
                 message.is_synchronous ? PacketKind::Rts : PacketKind::Eager,
                 draw(4) != 0);
    if (!message.done.is_done && draw(8) == 0)
      process.send(thread, to, tag, message.done, PacketKind::Cancel);
  }

  // True if an RTS is followed by its Cancel, which it then takes.
  static bool take_cancel(SimulatedProcess::Rank &rank, const Rts &rts) {
    return std::erase_if(rank.unexpected, [&](const Packet &packet) {
             return packet.header.kind == PacketKind::Cancel &&
                    load_as<Rts>(packet.payload.data()).sender == rts.sender;
           }) != 0;
  }

  bool receive(SimulatedProcess &process, int thread) {
    if (process.ranks[thread].unexpected.empty())
      return false;
    Packet packet = process.take(thread);
    if (packet.header.kind == PacketKind::Cancel)
      return true; // too late
    const Envelope envelope = packet.header.envelope;
    const std::pair pair(envelope.source, process.number * threads + thread);
    EXPECT(envelope.tag == expected_tag_[pair]++);
    Message &sent = sent_[pair][envelope.tag];
    EXPECT(!sent.is_synchronous || !sent.done.is_done);
    if (packet.header.kind != PacketKind::Rts) {
      EXPECT(packet.payload == sent.bytes);
      sent.is_matched = true;
      return true;
    }
    const auto rts = load_as<Rts>(packet.payload.data());
    if (take_cancel(process.ranks[thread], rts)) {
      process.transfers_of(rts).send_fin(rts, true);
      return true;
    }
    sent.is_matched = true;
    // Now and then the receive is too short.
    auto &[received, original] = fetched_.emplace_back(
        std::piecewise_construct,
        std::tuple(envelope, draw(8) == 0 ? rts.size / 2 : rts.size),
        std::tuple(&sent));
    process.fetch(packet, received.done);
    return true;
  }

  void check() {
    for (const auto &[pair, messages] : sent_)
      for (const Message &message : messages)
        EXPECT(message.done.is_done &&
               message.is_matched != message.done.is_cancelled);
    for (const auto &[received, original] : fetched_)
      EXPECT(received.done.is_done &&
             std::equal(received.bytes.begin(), received.bytes.end(),
                        original->bytes.begin()));
    expect_silence(fabric_);
  }

  // One would stay if an RTS still counted as unanswered.
  void expect_direct_connections_to_close() {
    const int during_job = MemoryTransport::disconnects;
    for (SimulatedProcess &process : processes_)
      for (Channel &channel : process.channels) {
        channel.close_idle_connections();
        channel.close_idle_connections();
        fabric_.settle();
        EXPECT(channel.connection_count() < processes);
      }
    MemoryTransport::disconnects = during_job;
  }

  std::minstd_rand random_;
  Fabric fabric_;
  std::deque<SimulatedProcess> processes_;
  std::map<std::pair<int, int>, std::deque<Message>> sent_;
  std::map<std::pair<int, int>, int> expected_tag_;
  std::list<std::pair<Message, const Message *>> fetched_;
};

// The sender never polls between its sends.
void burst_stays_eager() {
  Fabric fabric;
  SimulatedProcess sender(fabric, 0, 1), receiver(fabric, 1, 1);
  std::array<std::byte, 1024> bytes{};
  std::deque<Done> sends;
  for (int tag = 0; tag < 15000; ++tag)
    sender.send(0, {1, 0}, tag, sends.emplace_back(bytes));
  fabric.settle();
  EXPECT(std::ranges::all_of(sends, &Done::is_done));
  for (const Packet &packet : receiver.ranks[0].unexpected)
    EXPECT(packet.header.kind == PacketKind::Eager);
  EXPECT(receiver.ranks[0].packets == sends.size());
}

// 600 senders have 300 MiB for a rank that receives nothing.
void credit_is_bounded_for_the_receiver() {
  Fabric fabric;
  SimulatedProcess receiver(fabric, 0, 1);
  std::deque<SimulatedProcess> senders;
  std::array<std::byte, eager_limit> bytes{};
  std::deque<Done> sends;
  for (int number = 1; number <= 600; ++number) {
    SimulatedProcess &sender = senders.emplace_back(fabric, number, 1);
    for (int tag = 0; tag < 64; ++tag)
      sender.send(0, {0, 0}, tag, sends.emplace_back(bytes));
  }
  while (fabric.poll())
    EXPECT(receiver.channels[0].outstanding_credit() <= CreditPool::size);
  const SimulatedProcess::Rank &rank = receiver.ranks[0];
  EXPECT(rank.packets == sends.size());
  EXPECT(rank.stored > SimulatedProcess::storage_limit);
  EXPECT(rank.stored <= SimulatedProcess::storage_limit + CreditPool::size +
                            sends.size() * sizeof(Rts));
  expect_silence(fabric);
}

std::int64_t frames_of(const Channel &channel) {
  MessageCounts counts;
  channel.add_message_counts(counts);
  return counts.sent + counts.received;
}

// The frames that it takes to send `count` messages, each of which is answered.
std::int64_t bounce(Fabric &fabric, SimulatedProcess &from,
                    SimulatedProcess &to, std::size_t size, int count) {
  std::vector<std::byte> bytes(size);
  const std::int64_t before = frames_of(from.channels[0]);
  for (int round = 0; round < count; ++round) {
    Done message(bytes), answer;
    from.send(0, {to.number, 0}, 0, message);
    fabric.settle();
    const Packet packet = to.take(0);
    Done receive(bytes);
    if (packet.header.kind == PacketKind::Rts)
      to.fetch(packet, receive);
    to.send(0, {from.number, 0}, 0, answer);
    fabric.settle();
    from.take(0);
    EXPECT(message.is_done && answer.is_done);
  }
  return frames_of(from.channels[0]) - before;
}

// The first senders stream, which raises their allowances, and then fall
// silent.
void credit_follows_the_senders() {
  Fabric fabric;
  SimulatedProcess receiver(fabric, 0, 1);
  std::deque<SimulatedProcess> senders;
  std::array<std::byte, eager_limit> bytes{};
  receiver.ranks[0].drops_packets = true;
  for (int number = 1; number <= 8; ++number) {
    SimulatedProcess &sender = senders.emplace_back(fabric, number, 1);
    for (int tag = 0; tag < 1000; ++tag) {
      Done message(bytes);
      sender.send(0, {0, 0}, tag, message);
      fabric.settle();
      if (tag % 400 == 0)
        usleep(6000); // so that a search for idle senders is due
    }
  }
  receiver.ranks[0].drops_packets = false;
  for (int number = 9; number <= 300; ++number)
    EXPECT(bounce(fabric, senders.emplace_back(fabric, number, 1), receiver,
                  1000,
                  10) <= 20 + 2); // it may be asked to return some
  for (int search = 0; search < 3; ++search) {
    usleep(6000);
    bounce(fabric, senders.back(), receiver, 60000, 4);
  }
  EXPECT(bounce(fabric, senders.back(), receiver, 60000, 100) == 200);
  expect_silence(fabric);
}

// An exchange among all ranks comes first. Frames then show the route: those of
// a detour arrive on the channel with the sender's number.
void busy_channels_get_direct_connections() {
  constexpr int threads = 128;
  Fabric fabric;
  SimulatedProcess first(fabric, 0, threads), second(fabric, 1, threads);
  std::deque<Done> sends;
  for (int thread = 0; thread < threads; ++thread)
    for (int sender = 0; sender < threads; ++sender)
      first.send(thread, {1, sender}, 0, sends.emplace_back());
  fabric.settle();
  const auto send_to_neighbour = [&](int tag) {
    first.send(threads - 1, {1, 5}, tag, sends.emplace_back(),
               PacketKind::Eager, false);
  };
  for (int tag = 1; tag <= 40; ++tag) {
    send_to_neighbour(tag);
    fabric.poll();
  }
  fabric.settle();
  const std::int64_t before = frames_of(second.channels[5]);
  send_to_neighbour(41);
  fabric.settle();
  EXPECT(frames_of(second.channels[5]) == before + 1);
  int expected = 0;
  for (const Packet &packet : second.ranks[5].unexpected)
    if (packet.header.envelope.source == threads - 1)
      EXPECT(packet.header.envelope.tag == expected++);
  EXPECT(expected == 42);
}

// Each group of pairs is busy for a while, and is a third of the budget.
void idle_connections_make_room() {
  constexpr int threads = 128, group = 10;
  Fabric fabric;
  SimulatedProcess first(fabric, 0, threads), second(fabric, 1, threads);
  for (SimulatedProcess::Rank &rank : second.ranks)
    rank.drops_packets = true;
  std::deque<Done> sends;
  const auto send_to_group = [&](int start) {
    for (int thread = 0; thread < threads; ++thread)
      for (int offset = start; offset < start + group; ++offset)
        first.send(thread, {1, (thread + offset) % threads}, 0,
                   sends.emplace_back(), PacketKind::Eager, false);
    fabric.settle();
  };
  Nanoseconds time = 0;
  for (int start = 1; start < 6 * group; start += group) {
    for (int round = 0; round < 80; ++round) {
      send_to_group(start);
      first.close_idle_connections(time += weft::second / 4);
    }
    fabric.settle();
    const std::int64_t before = frames_of(second.channels[start + 5]);
    first.send(5, {1, start + 5}, 0, sends.emplace_back());
    fabric.settle();
    EXPECT(frames_of(second.channels[start + 5]) > before);
  }
  EXPECT(std::ranges::all_of(sends, &Done::is_done));
  expect_silence(fabric);
}

// The receiver has the bytes before the sender has heard from it.
void long_message_takes_one_handshake() {
  Fabric fabric;
  SimulatedProcess sender(fabric, 0, 1), receiver(fabric, 1, 1);
  bounce(fabric, sender, receiver, 8, 1);
  std::vector<std::byte> out(1 << 20, std::byte{7}), in(out.size());
  Done send(out), receive(in);
  sender.send(0, {1, 0}, 0, send);
  Channel &channel = receiver.channels[0];
  channel.poll(nullptr);
  receiver.fetch(receiver.take(0), receive);
  channel.poll(nullptr);
  EXPECT(receive.is_done && in == out && !send.is_done);
  fabric.settle();
  EXPECT(send.is_done);
}

void arming_misses_no_frame() {
  Fabric fabric;
  SimulatedProcess sender(fabric, 0, 1), receiver(fabric, 1, 1);
  bounce(fabric, sender, receiver, 8, 1);
  Done message;
  sender.send(0, {1, 0}, 0, message);
  EXPECT(!receiver.channels[0].arm() || receiver.ranks[0].packets == 2);
  fabric.settle();
  EXPECT(receiver.channels[0].arm());
}

void pending_sends_take_turns() {
  Fabric fabric;
  SimulatedProcess sender(fabric, 0, 1), receiver(fabric, 1, 1);
  std::array<std::byte, eager_limit + 1> bytes{};
  std::deque<Done> sends, receives;
  for (int tag = 0; tag < 100000; ++tag)
    sender.send(0, {1, 0}, tag, sends.emplace_back(bytes), PacketKind::Rts);
  fabric.settle();
  MemoryTransport::most_posted = 0;
  while (!receiver.ranks[0].unexpected.empty())
    receiver.fetch(receiver.take(0),
                   receives.emplace_back(std::span(bytes).last(8)));
  fabric.settle();
  EXPECT(std::ranges::all_of(sends, &Done::is_done));
  EXPECT(std::ranges::all_of(receives, &Done::is_done));
  EXPECT(MemoryTransport::most_posted <= 64);
  MessageCounts counts;
  sender.channels[0].add_message_counts(counts);
  EXPECT(counts.sent + counts.received < std::ssize(sends) / 10);
}

void a_failed_send_is_reported() {
  Fabric fabric;
  fabric.seed = fabric.failure_period = 1;
  SimulatedProcess sender(fabric, 0, 1), receiver(fabric, 1, 1);
  Done send;
  bool is_reported = false;
  try {
    sender.send(0, {1, 0}, 0, send);
    fabric.settle();
  } catch (const std::runtime_error &) {
    is_reported = true;
  }
  EXPECT(is_reported && !send.is_done);
}

// Steps through it in a child. The count includes the child's exit.
template <class Work> long instructions_of(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && raise(SIGSTOP) == 0)
      work();
    syscall(SYS_exit_group, 0);
  }
  long steps = 0;
  for (int status = 0;
       waitpid(child, &status, 0) == child && WIFSTOPPED(status); ++steps)
    EXPECT(ptrace(PTRACE_SINGLESTEP, child, nullptr, nullptr) == 0);
  return steps;
}

// Each rank of process 0 exchanges a message with every `stride`th rank of each
// other process. Those come and go, so what stays on the heap is process 0's.
void count_large_job(int processes, int stride) {
  constexpr int threads = 128;
  Fabric fabric;
  const std::size_t heap_before = mallinfo2().uordblks;
  SimulatedProcess first(fabric, 0, threads);
  for (SimulatedProcess::Rank &rank : first.ranks)
    rank.drops_packets = true;
  std::array<std::byte, 8> bytes{};
  std::size_t messages = 0;
  for (int number = 1; number < processes; ++number) {
    SimulatedProcess other(fabric, number, threads);
    std::deque<Done> sends;
    for (int thread = 0; thread < threads; ++thread) {
      other.ranks[thread].drops_packets = true;
      for (int sender = number % stride; sender < threads; sender += stride) {
        first.send(thread, {number, sender}, 0, sends.emplace_back(bytes));
        other.send(thread, {0, sender}, 0, sends.emplace_back(bytes));
        ++messages;
      }
    }
    fabric.settle();
    EXPECT(std::ranges::all_of(sends, &Done::is_done));
  }
  const double mebibytes =
      static_cast<double>(mallinfo2().uordblks - heap_before) / (1 << 20);

  std::size_t connections = 0;
  for (int thread = 0; thread < threads; ++thread) {
    connections += first.channels[thread].connection_count();
    messages -= first.ranks[thread].packets;
  }
  EXPECT(messages == 0 && mebibytes < 32);
  EXPECT(connections <= threads * (processes - 1U) + 4096);
  Channel &channel = first.channels[0];
  EXPECT(!channel.poll(nullptr));
  const long poll =
      instructions_of([&] { channel.poll(nullptr); }) - instructions_of([] {});
  EXPECT(poll > 0);
  printf("%d x %d: %.1f MiB, %zu connections, an idle poll takes %ld "
         "instructions\n",
         processes, threads, mebibytes, connections, poll);
}

} // namespace

int main(int argc, char **argv) {
  if (argc > 1) {
    count_large_job(static_cast<int>(std::strtol(argv[1], nullptr, 10)), 1);
    return 0;
  }
  for (std::uint32_t seed = 1; seed <= 60; ++seed)
    RandomJob(seed).run();
  EXPECT(MemoryTransport::disconnects > 40);
  burst_stays_eager();
  credit_is_bounded_for_the_receiver();
  credit_follows_the_senders();
  busy_channels_get_direct_connections();
  idle_connections_make_room();
  long_message_takes_one_handshake();
  arming_misses_no_frame();
  pending_sends_take_turns();
  a_failed_send_is_reported();
  count_large_job(10, 1);
  count_large_job(1000, 64);
  puts("done");
}
