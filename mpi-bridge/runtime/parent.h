// A communicator over which regions are opened, with the ranks and layouts made for it so far.
//
// One region at a time is open over a Parent; the thread that claims it changes it, and the
// region's threads read it. Parents and their members are reused, never destroyed.
#pragma once

#include "comm/lookup.h"

#include <deque>
#include <map>
#include <vector>

namespace weft {

class Lender;
class Parent;

// How a region came to be a communicator.
enum class Activation : std::uint8_t { Clause, OnDemand, Threadcomm, Program };

class Member : public Rank {
public:
  Member(Parent &home, int thread_num);

  // It has pages of its own, which move to the memory near its thread.
  static void *operator new(std::size_t size);
  static void operator delete(void *pages);

  Member *outer_member() const { return static_cast<Member *>(outer_rank()); }

  Parent &home;
  const int thread_num;
  bool has_moved_memory = false;
  // `outer` was entered by the same implicit task, and is left with this one.
  bool is_stacked = false;
  // For regions without the clause: libomp's seat, and the entry that the member has joined.
  void **seat = nullptr;
  std::atomic<std::uint64_t> joined_entry = 0;
  Lender *lender = nullptr; // only with WEFT_LEND, WEFT_STATS or WEFT_TRACE
};

WEFT_INLINE Member *current_member() { return static_cast<Member *>(current_messenger); }

// The communicator that one combination of team sizes makes.
struct Layout {
  GroupRef group;
  Context context = no_context;
  int first_rank = 0;                       // of this team
  std::vector<std::shared_ptr<Comm>> comms; // by thread number; null until the thread enters
};

// What other processes may ask about; see diagnostics/entry_check.h.
struct EntryLog {
  static constexpr std::size_t depth = 64;

  std::atomic<Context> parent_id = 0;           // agreed at the first exchange
  std::atomic<std::uint64_t> entries = 0;       // finished so far
  std::atomic<Context> open_exchange = 0;       // the nonce, while the sizes are being exchanged
  std::atomic<std::uint64_t> last_exchange = 0; // the newest entry that had one
  std::atomic<bool> is_promised = false;        // the last entry relied on `uniform`
  std::atomic<std::uint64_t> promised_digest = 0;
  std::array<std::atomic<std::uint16_t>, depth> team_sizes{};
};

// The parent's current entry is made; `promised` if without an exchange.
void log_entry(Parent &parent, bool promised);
// The newest first exchange over a parent that another process has taken part in with this one. Any
// thread.
void note_exchange_with(int process, Context nonce);
Context newest_exchange_with(int process);
// The last entry with an exchange of one of the parents that were dissolved most recently, or 0.
void note_dissolution(const EntryLog &log);
std::uint64_t last_exchange_of_dissolved(Context parent_id);

class Parent {
public:
  // Claims the parent that `handle` means to the calling thread, until release().
  static Parent &claim(MPI_Comm handle);
  // A claimed parent of its own over a duplicate of `handle`, until dissolve().
  static Parent &claim_duplicate(MPI_Comm handle);
  // Null unless the team handle is in use.
  static Parent *of_team_handle(MPI_Comm handle);
  static std::vector<Parent *> all();

  void release() { claimed_.store(false, std::memory_order_release); }
  bool is_claimed() const { return claimed_.load(std::memory_order_acquire); }

  int size() const {
    return outer_comm != nullptr ? outer_comm->size : static_cast<int>(processes.size());
  }
  int process_of(int any_rank) const {
    return outer_comm != nullptr ? outer_comm->peers[any_rank].process : processes[any_rank];
  }

  // Makes members up to this many.
  void provide_members(int count);
  // Runs the delete callbacks of all members' attributes.
  void delete_attributes();
  // Ends its communicators, and frees it for reuse.
  void dissolve();

  // The open region. Stored only when it changes, since every thread of the team reads it.
  alignas(cache_line) Layout *layout = nullptr;
  Activation activation = Activation::Clause;
  MPI_Comm alias = MPI_COMM_NULL;
  Member *opener = nullptr; // the rank of the thread that forked the team
  const char *where = "";
  std::atomic<Parent *> next_in_team = nullptr;
  std::atomic<bool> may_have_requests = false;

  // Fixed until dissolve().
  std::vector<Member *> members;
  MPI_Comm team_handle = MPI_COMM_NULL;
  MPI_Comm comm = MPI_COMM_NULL; // or else:
  Comm *outer_comm = nullptr;
  std::shared_ptr<Comm> own_outer_comm; // the same, if it is a duplicate for this parent
  int rank = 0;
  std::vector<int> processes; // of the ranks of `comm`
  const std::uint32_t block;  // of mailboxes

  // The claiming thread's.
  alignas(cache_line) EntryLog log;
  std::deque<Layout> layouts; // in the order of their making, which all ranks share
  std::map<std::uint64_t, Layout *> by_fingerprint; // of what all ranks have asked for
  std::shared_ptr<Comm> first_threads;              // of the processes of `comm`, for entries
  std::vector<Layout *> uniform_layouts;            // by team size
  int team_size = 0;
  // Numbers the regions without the clause; 0 while one is being opened.
  std::atomic<std::uint64_t> open_entry = 0;
  // For MPIX_Threadcomm_start and _finish.
  alignas(2 * cache_line) std::atomic<std::uint64_t> arrivals = 0;

private:
  explicit Parent(std::uint32_t block) : block(block) {}

  static Parent &make(MPI_Comm comm, Comm *outer_comm);
  static Parent &find_and_claim(MPI_Comm handle);
  static Parent &attached_to(MPI_Comm comm);
  static Parent &attached_to(Comm &comm);
  bool try_claim() { return !claimed_.exchange(true, std::memory_order_acquire); }

  alignas(2 * cache_line) std::atomic<bool> claimed_ = false;
  // Stands in while this one is claimed. A parent of one rank can have many regions at once.
  std::atomic<Parent *> twin_ = nullptr;
};

// Ends the job unless MPI is running, or a session lets it start for a region over `parent`.
void require_running_mpi(const char *what, MPI_Comm parent = MPI_COMM_NULL);

} // namespace weft
