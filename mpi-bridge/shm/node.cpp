#include "shm/node.h"

#include "base/error.h"
#include "base/machine.h"
#include "base/process.h"
#include "host/node.h"

#include <algorithm>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

namespace weft::shm {
namespace {

struct Node {
  std::vector<int> node_of_process;
  std::vector<Neighbour *> neighbours;
  int processes = 1;
  int processes_on_own_cpus = 1;
  bool has_other_session_on_own_cpus = false;
  bool is_whole_job = true;
  bool has_cross_memory = false;
};

// Never destroyed: ranks may still send while the program exits.
Node &this_node = *new Node;

// What each process tells all others.
struct Greeting {
  int node;
  int pid;
  SegmentId heap;
  std::uint64_t token;
};

// How far a process gets with the others of its machine.
enum class Access : std::uint8_t { None, SharedMemory, CrossMemory };

template <class T> std::vector<T> gather_from_processes(const T &mine) {
  std::vector<T> all(process.size);
  host::allgather_world(&mine, sizeof mine, all.data());
  return all;
}

template <class Copy>
bool copy_across(Copy copy, int pid, const void *here, const void *there, std::size_t size) {
  // One call moves at most 2 GiB.
  for (std::size_t done = 0; done < size;) {
    const iovec local{const_cast<char *>(static_cast<const char *>(here)) + done, size - done};
    const iovec remote{const_cast<char *>(static_cast<const char *>(there)) + done, size - done};
    const ssize_t copied = copy(pid, &local, 1, &remote, 1, 0);
    if (copied <= 0)
      return false;
    done += copied;
  }
  return true;
}

// In another container, the numbers of a segment and of a process mean nothing, or a stranger's.
Neighbour *reach(const Greeting &other) {
  try {
    std::byte *const chunk = Segment::open(other.heap, Heap::chunk_size).bytes;
    auto neighbour = std::make_unique<Neighbour>(other.pid, chunk);
    if (neighbour->header().token == other.token)
      return neighbour.release();
    munmap(chunk, Heap::chunk_size);
    return nullptr;
  } catch (const Error &) {
    return nullptr;
  }
}

bool can_read(Neighbour &neighbour) {
  std::uint64_t token = 0;
  return copy_across(process_vm_readv, neighbour.pid, &token, neighbour.header().token_address,
                     sizeof token) &&
         token == neighbour.header().token;
}

Access meet_neighbours(const std::vector<Greeting> &all) {
  Access access = host::allows_cross_memory() ? Access::CrossMemory : Access::SharedMemory;
  for (int other = 0; other < process.size; ++other) {
    if (other == process.rank || all[other].node != all[process.rank].node)
      continue;
    this_node.neighbours[other] = reach(all[other]);
    if (this_node.neighbours[other] == nullptr)
      return Access::None;
    Neighbour &neighbour = *this_node.neighbours[other];
    const ProcessHeader &header = neighbour.header();
    if (access == Access::CrossMemory && !can_read(neighbour))
      access = Access::SharedMemory;
    cpu_set_t common;
    CPU_AND(&common, &header.cpus, &own_header().cpus);
    if (CPU_COUNT(&common) == 0)
      continue;
    ++this_node.processes_on_own_cpus;
    this_node.has_other_session_on_own_cpus |= header.session != own_header().session;
  }
  return access;
}

} // namespace

Heap &own_heap() {
  static Heap &heap = []() -> Heap & {
    auto *const made = new Heap(process.size > 1);
    made->allocate(sizeof(ProcessHeader));
    return *made;
  }();
  return heap;
}

ProcessHeader &own_header() {
  return *reinterpret_cast<ProcessHeader *>(own_heap().resolve(Heap::first_block));
}

void join_node(int node) {
  ProcessHeader &header = own_header();
  if (process.size == 1) {
    run_queues = &header.run_queues;
    return;
  }
  header.token = static_cast<std::uint64_t>(std::random_device()()) << 32 | process.rank;
  header.token_address = &header.token;
  header.cpus = initial_cpus();
  header.session = getsid(0);
  struct stat name_space{};
  stat("/proc/self/ns/pid", &name_space);
  header.pid_namespace = name_space.st_ino;

  const std::vector<Greeting> all =
      gather_from_processes(Greeting{node, getpid(), own_heap().segment(), header.token});
  this_node.neighbours.resize(process.size);
  std::vector<Access> least = gather_from_processes(meet_neighbours(all));
  // A machine is named by the lowest of its processes.
  for (int each = 0; each < process.size; ++each)
    least[all[each].node] = std::min(least[all[each].node], least[each]);
  for (int each = 0; each < process.size; ++each)
    this_node.node_of_process.push_back(least[all[each].node] != Access::None ? all[each].node
                                                                              : each);
  this_node.is_whole_job = std::ranges::count(this_node.node_of_process, 0) == process.size;
  this_node.processes =
      static_cast<int>(std::ranges::count(this_node.node_of_process, node_of(process.rank)));
  this_node.has_cross_memory = least[node] == Access::CrossMemory;
  if (least[node] == Access::None) {
    for (Neighbour *&neighbour : this_node.neighbours)
      delete std::exchange(neighbour, nullptr);
    if (node == process.rank)
      warn("the processes on the node of process %d cannot map each other's shared memory, as "
           "happens across containers or users; they talk through the network, which is slower",
           node);
  }
  neighbours = this_node.neighbours.data();
  const int lowest = node_of(process.rank);
  if (header.pid_namespace != 0 && std::ranges::all_of(this_node.neighbours, [&](Neighbour *each) {
        return each == nullptr || each->header().pid_namespace == header.pid_namespace;
      }))
    run_queues = &(lowest == process.rank ? header : neighbours[lowest]->header()).run_queues;
}

int node_of(int process) {
  return this_node.node_of_process.empty() ? process : this_node.node_of_process[process];
}

bool node_is_whole_job() { return this_node.is_whole_job; }

int processes_on_node() { return this_node.processes; }

int processes_on_own_cpus() { return this_node.processes_on_own_cpus; }

bool has_other_session_on_own_cpus() { return this_node.has_other_session_on_own_cpus; }

std::byte *resolve(int owner, Offset block) {
  return owner == process.rank ? own_heap().resolve(block) : neighbours[owner]->heap.resolve(block);
}

bool has_cross_memory() { return this_node.has_cross_memory; }

bool read_from(int process, void *to, const void *from_there, std::size_t size) {
  return copy_across(process_vm_readv, neighbours[process]->pid, to, from_there, size);
}

bool write_to(int process, void *to_there, const void *from, std::size_t size) {
  return copy_across(process_vm_writev, neighbours[process]->pid, from, to_there, size);
}

} // namespace weft::shm
