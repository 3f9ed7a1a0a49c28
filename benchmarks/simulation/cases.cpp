#include "cases.h"

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace simulation {
namespace {

constexpr int batch = 64;

void check(long got, long expected) {
  if (got != expected)
    fail("wrong data: %ld, expected %ld", got, expected);
}

// A bare spin runs far ahead, and has to undo that when the line changes. On near cores this adds
// up to half to a hand-over, by a share that varies from run to run, and Weft's waits pause
// instead.
void end_speculation() {
#ifdef __x86_64__
  __builtin_ia32_lfence();
#endif
}

long hand_line_over(const Participant &self, int trips) {
  alignas(128) static std::atomic<long> line;
  static thread_local long round = 0;
  for (int trip = 0; self.pair() == 0 && trip < trips; ++trip, round += 2) {
    const long mine = round + (self.leads() ? 0 : 1);
    while (line.load(std::memory_order_relaxed) != mine)
      end_speculation();
    line.store(mine + 1, std::memory_order_relaxed);
  }
  return 2L * trips;
}

long send_to_self(const Participant &self, int messages) {
  for (long sent = 0; self.index == 0 && sent < messages; ++sent) {
    long received = -1;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(&sent, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Recv(&received, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(received, sent);
  }
  return messages;
}

long ping_pong(const Participant &self, int trips) {
  const int peer = self.peer();
  for (long step = 0; self.pair() == 0 && step < 2L * trips; ++step) {
    long value = step;
    if ((step % 2 == 0) == self.leads()) {
      MPI_Send(&value, 1, MPI_LONG, peer, 0, MPI_COMM_WORLD);
    } else {
      value = -1;
      MPI_Recv(&value, 1, MPI_LONG, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      check(value, step);
    }
  }
  return 2L * trips;
}

// Half of the others wait for a message, and half in a barrier. Letting them go is not timed.
long ping_pong_among_waiters(const Participant &self, int trips) {
  const long messages = ping_pong(self, trips);
  stop_timing();
  if (self.index == 0)
    for (int rank = 1; rank < self.count / 2; ++rank)
      MPI_Send(nullptr, 0, MPI_BYTE, rank, 1, MPI_COMM_WORLD);
  else if (self.leads())
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  return messages;
}

long barriers(const Participant & /*self*/, int calls) {
  for (int call = 0; call < calls; ++call)
    MPI_Barrier(MPI_COMM_WORLD);
  return calls;
}

long allreduces(const Participant &self, int calls) {
  for (long call = 0; call < calls; ++call) {
    const long mine = call + self.index;
    long sum = 0;
    MPI_Allreduce(&mine, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    check(sum, self.count * call + self.count * (self.count - 1) / 2);
  }
  return calls;
}

// Batches of nonblocking messages from the leader, each with an acknowledgement.
long stream(const Participant &self, int batches, MPI_Comm comm, int tag) {
  std::array<long, batch> values{};
  std::array<MPI_Request, batch> requests{};
  const int peer = self.peer();
  const bool leads = self.leads();
  for (long first = self.pair(), done = 0; done < batches; ++done, first += batch) {
    for (int index = 0; index < batch; ++index)
      if (leads)
        MPI_Isend(&(values[index] = first + index), 1, MPI_LONG, peer, tag, comm, &requests[index]);
      else
        MPI_Irecv(&values[index], 1, MPI_LONG, peer, tag, comm, &requests[index]);
    MPI_Waitall(batch, requests.data(), MPI_STATUSES_IGNORE);
    if (leads)
      MPI_Recv(nullptr, 0, MPI_BYTE, peer, tag, comm, MPI_STATUS_IGNORE);
    else
      MPI_Send(nullptr, 0, MPI_BYTE, peer, tag, comm);
    for (int index = 0; !leads && index < batch; ++index)
      check(values[index], first + index);
  }
  return long{batches} * batch;
}

long one_stream(const Participant &self, int batches) {
  return stream(self, self.pair() == 0 ? batches : 0, MPI_COMM_WORLD, 0);
}

long streams_by_tag(const Participant &self, int batches) {
  return stream(self, batches, MPI_COMM_WORLD, self.pair()) * self.count / 2;
}

long streams_by_comm(const Participant &self, int batches) {
  return stream(self, batches, self.own_comm, 0) * self.count / 2;
}

// Rank 0 takes as many messages from the ranks `first` to `last` as if each other rank sent
// `iterations`, and checks that each sender's come in order.
long flood(const Participant &self, int iterations, int first, int last) {
  if (last >= self.count)
    fail("this case needs a rank %d", last);
  const long total = long{iterations} * (self.count - 1);
  if (self.index >= first && self.index <= last)
    for (long sent = 0; sent < total / (last - first + 1); ++sent)
      MPI_Send(&sent, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
  std::vector<long> expected(self.count);
  for (long taken = 0; self.index == 0 && taken < total; ++taken) {
    long value = -1;
    MPI_Status status;
    MPI_Recv(&value, 1, MPI_LONG, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    check(value, expected[status.MPI_SOURCE]++);
  }
  return total;
}

long flood_from_all(const Participant &self, int iterations) {
  return flood(self, iterations, 1, self.count - 1);
}

template <int Sender> long flood_from(const Participant &self, int iterations) {
  return flood(self, iterations, Sender, Sender);
}

// Each other rank has one message at a time under way, and waits for rank 0's answer to it.
long requests(const Participant &self, int iterations) {
  const long total = long{iterations} * (self.count - 1);
  for (long step = 0; step < (self.index == 0 ? total : iterations); ++step) {
    long value = step;
    if (self.index == 0) {
      MPI_Status status;
      MPI_Recv(&value, 1, MPI_LONG, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
      MPI_Send(&value, 1, MPI_LONG, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
    } else {
      MPI_Send(&step, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
      MPI_Recv(&(value = -1), 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      check(value, step);
    }
  }
  return total;
}

long bursts(const Participant &self, int iterations) {
  for (int step = 0; step < iterations; ++step) {
    flood_from_all(self, 1);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return long{iterations} * (self.count - 1);
}

constexpr Case cases[] = {
    {"line", hand_line_over, true, "one pair hands a cache line over, without MPI"},
    {"self", send_to_self, false, "one rank sends to itself"},
    {"latency", ping_pong, true, "one pair's half round trip, with the other cores stopped"},
    {"latency-waiters", ping_pong_among_waiters, false, "the same while the other ranks wait"},
    {"barrier", barriers, false, "back to back"},
    {"allreduce", allreduces, false, "of 8 bytes, back to back"},
    {"rate", one_stream, true, "one pair streams batches of 64 messages"},
    {"rate-tags", streams_by_tag, true, "all pairs do, each with a tag of its own"},
    {"rate-comms", streams_by_comm, true, "all pairs do, each thread with its own communicator"},
    {"flood", flood_from_all, false, "all other ranks send to rank 0"},
    {"flood-1", flood_from<1>, false, "rank 1 alone sends as much"},
    {"flood-8", flood_from<8>, false, "rank 8 does"},
    {"flood-64", flood_from<64>, false, "rank 64 does"},
    {"bursts", bursts, false, "all other ranks send one message to rank 0 between barriers"},
    {"requests", requests, false, "all other ranks send to rank 0, and wait for its answer"},
};

} // namespace

std::span<const Case> all_cases() { return cases; }

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::fputc('\n', stderr);
  std::_Exit(EXIT_FAILURE);
}

} // namespace simulation
