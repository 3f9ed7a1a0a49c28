#include "runtime/parent.h"

#include "derive/duplicate.h"
#include "host/communicators.h"
#include "host/lifecycle.h"
#include "host/sessions.h"
#include "p2p/receive.h"
#include "runtime/failures.h"
#include "runtime/runtime.h"

#include <algorithm>

namespace weft {
namespace {

struct ParentRegistry {
  std::recursive_mutex mutex;
  std::vector<Parent *> all;
  std::vector<Parent *> spare;
};

// Never destroyed: the progress thread may look while the program exits.
ParentRegistry &parents = *new ParentRegistry;
constinit HandleTable<Parent, team_handles> by_team_handle;
constinit std::atomic<Parent *> world_parent = nullptr;

int on_comm_freed(void *value) {
  auto &parent = *static_cast<Parent *>(value);
  if (parent.is_claimed())
    fatal("the parent communicator of the region at %s is freed while the region runs",
          parent.where);
  if (process.stage == Stage::Running)
    parent.dissolve();
  return MPI_SUCCESS;
}

// Ties a parent to the thread communicator that it is made over.
class InnerTeams final : public CommExtension {
public:
  explicit InnerTeams(Parent &parent) : parent(parent) {}
  ~InnerTeams() override { parent.dissolve(); }

  Parent &parent;
};

std::vector<int> processes_of(MPI_Comm comm) {
  std::vector<int> processes = host::world_ranks_of(comm);
  if (std::ranges::count(processes, MPI_UNDEFINED) != 0)
    fail(MPI_ERR_COMM, "the parent communicator has processes outside MPI_COMM_WORLD");
  return processes;
}

[[noreturn]] void reject_intercommunicator() {
  fail(MPI_ERR_COMM, "the parent is an intercommunicator; merge it first with MPI_Intercomm_merge");
}

void check_process_level_parent(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL)
    fail(MPI_ERR_COMM, "the parent communicator is MPI_COMM_NULL; processes outside the parent "
                       "must not enter the region");
  const host::CommKind kind = host::kind_of(comm);
  if (kind == host::CommKind::Invalid)
    fail(MPI_ERR_COMM, "the parent, %#x, is not a communicator or has been freed", comm);
  if (kind == host::CommKind::Inter)
    reject_intercommunicator();
}

} // namespace

void require_running_mpi(const char *what, MPI_Comm parent) {
  if (process.stage == Stage::Running) [[likely]]
    return;
  if (process.stage == Stage::BeforeInit && host::has_open_session())
    return runtime.start_for_session(what, parent);
  if (process.stage == Stage::Finalized)
    fatal("%s: MPI_Finalize has been called; thread ranks exist only before it", what);
  if (host::is_library_initialized())
    fatal("%s: MPI was started without Weft; link with weftcc, or put -lweft before -lmpi", what);
  fatal("%s: MPI_Init has not been called; call it before the first region", what);
}

void *Member::operator new(std::size_t size) {
  return ::operator new(round_up(size, page_size()), std::align_val_t{page_size()});
}

void Member::operator delete(void *pages) {
  ::operator delete(pages, std::align_val_t{page_size()});
}

Member::Member(Parent &home, int thread_num)
    : Rank(home.block * max_team_size + thread_num), home(home), thread_num(thread_num) {}

Parent &Parent::make(MPI_Comm comm, Comm *outer_comm) {
  watch_for_failed_ranks();
  std::vector<int> processes;
  int rank = 0;
  if (outer_comm != nullptr) {
    rank = outer_comm->rank;
  } else {
    processes = processes_of(comm);
    rank = host::rank_in(comm);
  }
  const std::lock_guard guard(parents.mutex);
  if (parents.spare.empty()) {
    if (parents.all.size() + 2 == max_mailbox_blocks)
      fail(MPI_ERR_OTHER, "too many parent communicators; a process can have %u at once",
           max_mailbox_blocks - 2);
    parents.spare.push_back(parents.all.emplace_back(new Parent(parents.all.size() + 1)));
  }
  Parent &parent = *parents.spare.back();
  parent.team_handle = by_team_handle.add(&parent, "parent communicators");
  parents.spare.pop_back();
  parent.comm = comm;
  parent.outer_comm = outer_comm;
  parent.rank = rank;
  parent.processes = std::move(processes);
  return parent;
}

Parent &Parent::attached_to(MPI_Comm comm) {
  if (Parent *world = world_parent.load(); comm == MPI_COMM_WORLD && world != nullptr)
    return *world;
  check_process_level_parent(comm);
  const std::lock_guard guard(parents.mutex);
  static const host::ObjectTag tag(ObjectKind::Communicator, on_comm_freed);
  if (void *known = tag.get(comm))
    return *static_cast<Parent *>(known);
  Parent &parent = make(comm, nullptr);
  tag.set(comm, &parent);
  if (comm == MPI_COMM_WORLD)
    world_parent = &parent;
  return parent;
}

Parent &Parent::attached_to(Comm &comm) {
  if (comm.is_inter())
    reject_intercommunicator();
  const ObjectSection section(comm.owner.lock);
  if (comm.inner_teams == nullptr)
    comm.inner_teams = std::make_unique<InnerTeams>(make(MPI_COMM_NULL, &comm));
  return dynamic_cast<InnerTeams &>(*comm.inner_teams).parent;
}

Parent &Parent::claim(MPI_Comm handle) {
  Parent *world =
      handle == MPI_COMM_WORLD && current_rank() == nullptr ? world_parent.load() : nullptr;
  return world != nullptr && world->try_claim() ? *world : find_and_claim(handle);
}

[[gnu::noinline]] Parent &Parent::find_and_claim(MPI_Comm handle) {
  Comm *outer = find_comm(handle);
  Parent *parent = outer != nullptr ? &attached_to(*outer) : &attached_to(handle);
  while (!parent->try_claim()) {
    if (parent->size() != 1)
      fail(MPI_ERR_COMM,
           "the region at %s is open over the same parent; regions that run at once need "
           "different parents, such as duplicates",
           parent->where);
    const std::lock_guard guard(parents.mutex);
    if (parent->twin_ == nullptr)
      parent->twin_ = &make(parent->comm, parent->outer_comm);
    parent = parent->twin_;
  }
  return *parent;
}

Parent &Parent::claim_duplicate(MPI_Comm handle) {
  Comm *const outer = find_comm(handle);
  if (outer == nullptr)
    check_process_level_parent(handle);
  else if (outer->owner.program == nullptr)
    fail(MPI_ERR_COMM, "the parent is a thread communicator; call it outside the region");
  else if (outer->is_inter())
    reject_intercommunicator();
  const CommRef duplicate = outer != nullptr ? private_duplicate(*outer) : nullptr;
  Parent &parent =
      make(outer != nullptr ? MPI_COMM_NULL : host::duplicate(handle), duplicate.get());
  parent.own_outer_comm = duplicate;
  parent.claimed_ = true;
  return parent;
}

Parent *Parent::of_team_handle(MPI_Comm handle) { return by_team_handle.find(handle); }

std::vector<Parent *> Parent::all() {
  const std::lock_guard guard(parents.mutex);
  return parents.all;
}

void Parent::provide_members(int count) {
  if (count > static_cast<int>(max_team_size))
    fail(MPI_ERR_OTHER, "a team of %d threads is too large; the limit is %u", count, max_team_size);
  while (std::ssize(members) < count)
    members.emplace_back(new Member(*this, static_cast<int>(members.size())))->main.announce();
}

void Parent::delete_attributes() {
  for (const Layout &each : layouts)
    for (const std::shared_ptr<Comm> &team : each.comms) {
      // An unchanged program's callbacks run in its own MPI_Finalize, or never.
      if (team == nullptr || team->owner.program != nullptr)
        continue;
      // The callbacks may use the communicator, for instance to free one derived from it.
      Rank &owner = team->owner;
      const ActingAs acting(&owner);
      owner.team = team.get();
      owner.outer = nullptr;
      owner.self->delete_attributes();
      team->delete_attributes();
    }
}

void Parent::dissolve() {
  if (Parent *twin = twin_.exchange(nullptr))
    twin->dissolve();
  try {
    delete_attributes();
  } catch (const Error &error) {
    fatal("an attribute's delete callback failed as its parent was freed: %s", error.what());
  }
  runtime.announce_dissolution(*this);
  for (Member *member : members) {
    member->for_each_endpoint(discard_messages);
    const ObjectSection section(member->lock);
    member->team = nullptr;
    member->self.reset();
    member->attached_buffer = {};
    member->file_defaults.reset();
  }
  layout = nullptr;
  uniform_layouts.clear();
  by_fingerprint.clear();
  layouts.clear();
  first_threads.reset();
  own_outer_comm.reset();
  note_dissolution(log);
  log.parent_id = log.last_exchange = log.entries = log.promised_digest = 0;
  log.is_promised = false;
  by_team_handle.remove(team_handle);
  release();
  const std::lock_guard guard(parents.mutex);
  parents.spare.push_back(this);
}

} // namespace weft
