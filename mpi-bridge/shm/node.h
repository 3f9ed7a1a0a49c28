// The processes of this machine that Weft reaches through memory: its neighbours. After
// join_node(), any thread may call anything.
#pragma once

#include "base/compiler.h"
#include "shm/heap.h"
#include "shm/packet.h"

#include <sched.h>

namespace weft::shm {

// Opens the heap of each process.
struct ProcessHeader {
  // Lets a neighbour make sure that it has found the right process, and may read its memory.
  std::uint64_t token;
  const std::uint64_t *token_address;
  cpu_set_t cpus;
  int alarm_descriptor;
  alignas(2 * cache_line) std::atomic<bool> progress_thread_sleeps;
  std::atomic<int> unanswered_cancels; // see expect_cancel()
  // For each block of mailboxes, a table of the offsets of its rings.
  alignas(2 * cache_line) std::array<std::atomic<Offset>, max_mailbox_blocks> directory;
};

class MailboxTable;

struct Neighbour {
  explicit Neighbour(FileKey heap_key) : pid(heap_key.pid), heap(heap_key) {}

  ProcessHeader &header() { return *reinterpret_cast<ProcessHeader *>(heap.resolve(0)); }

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
// The processes of the node, this one included, that may run on one of its CPUs.
int processes_on_own_cpus();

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
