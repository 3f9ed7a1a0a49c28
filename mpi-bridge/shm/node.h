// The processes of this machine that Weft reaches through memory: its neighbours. After
// join_node(), any thread may call anything.
#pragma once

#include "base/compiler.h"
#include "shm/futex.h"
#include "shm/heap.h"
#include "shm/packet.h"
#include "shm/run_queue.h"

#include <sched.h>

namespace weft::shm {

// How often a progress thread looks by the clock: each millisecond, less often, or not at all.
enum class Pace : std::uint8_t { Quick, Slow, Asleep };

// The first block in the heap of each process.
struct ProcessHeader {
  // Lets a neighbour make sure that it has found the right process, and may read its memory.
  std::uint64_t token;
  const std::uint64_t *token_address;
  cpu_set_t cpus;
  int session;
  ino_t pid_namespace; // 0 if it is not known
  alignas(2 * cache_line) FutexWord alarm;
  std::atomic<Pace> progress_pace;
  std::atomic<int> urgent_packets;                                  // see expect_urgent_packet()
  alignas(2 * cache_line) std::atomic<Offset> newest_desk;          // see openmp/desk.h
  alignas(2 * cache_line) std::atomic<std::uint64_t> hole_fillings; // see io/holes.h
  // For each block of mailboxes, a table of the offsets of its rings.
  alignas(2 * cache_line) std::array<std::atomic<Offset>, max_mailbox_blocks> directory;
  RunQueues run_queues; // those of the lowest process serve the node
};

class MailboxTable;

struct Neighbour {
  Neighbour(int process_id, std::byte *first_chunk) : pid(process_id), heap(first_chunk) {}

  ProcessHeader &header() {
    return *reinterpret_cast<ProcessHeader *>(heap.resolve(Heap::first_block));
  }

  std::atomic<MailboxTable *> mailboxes = nullptr; // made at the first message
  const int pid;
  HeapView heap;
};

// Collective over all processes, before any of them has a mailbox. `node` is the same for those
// that the host library takes to be on one machine.
void join_node(int node);

// By process; null for this process and for those on other nodes.
inline constinit Neighbour **neighbours = nullptr;

WEFT_INLINE bool is_neighbour(int process) {
  return neighbours != nullptr && neighbours[process] != nullptr;
}
// The lowest of the process and its neighbours. All processes get the same answer.
int node_of(int process);
// Whether this process and its neighbours are the whole job.
bool node_is_whole_job();
// Counts this process and its neighbours.
int processes_on_node();
// How many processes of the node may run on one of this process's CPUs.
int processes_on_own_cpus();
// Whether one of those is in another session, in the sense of setsid(2).
bool has_other_session_on_own_cpus();

Heap &own_heap();
ProcessHeader &own_header();
// A block in the heap of this process or of a neighbour.
std::byte *resolve(int owner, Offset block);

// Cross-memory attach copies straight between two processes. All of a node get the same answer.
bool has_cross_memory();
// Both take a neighbour. False if the kernel refuses, which it may do for some memory.
bool read_from(int process, void *to, const void *from_there, std::size_t size);
bool write_to(int process, void *to_there, const void *from, std::size_t size);

} // namespace weft::shm
