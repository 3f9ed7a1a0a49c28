#include "runtime/parent.h"

#include "comm/error_handler.h"
#include "diagnostics/stats.h"
#include "host/mpich.h"
#include "p2p/receive.h"
#include "shm/mailboxes.h"

#include <algorithm>
#include <numeric>

namespace weft {
namespace {

struct ParentRegistry {
  std::recursive_mutex mutex;
  std::vector<Parent *> all;
  std::vector<Parent *> spare;
  std::atomic<int> keyval = MPI_KEYVAL_INVALID;
};

// Never destroyed: the progress thread may look while the program exits.
ParentRegistry &parents = *new ParentRegistry;
constinit HandleTable<Parent, team_handles> by_team_handle;
constinit std::atomic<Parent *> world_parent = nullptr;

int on_comm_freed(MPI_Comm /*comm*/, int /*keyval*/, void *value, void * /*state*/) {
  auto &parent = *static_cast<Parent *>(value);
  if (parent.is_claimed())
    fatal("the parent communicator of the region at %s is freed while the region runs",
          parent.where);
  if (process.stage == Stage::Running)
    parent.dissolve();
  return MPI_SUCCESS;
}

std::vector<int> processes_of(MPI_Comm comm) {
  int size = 0;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  check(mpich.Comm_size(comm, &size));
  std::vector<int> ranks(size);
  std::vector<int> processes(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  check(mpich.Comm_group(comm, &group));
  check(mpich.Comm_group(MPI_COMM_WORLD, &world));
  check(mpich.Group_translate_ranks(group, size, ranks.data(), world, processes.data()));
  mpich.Group_free(&group);
  mpich.Group_free(&world);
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
  const MpichErrorsReturn quietly;
  int is_inter = 0;
  if (!is_mpich_handle(comm, MPI_COMM_NULL) ||
      mpich.Comm_test_inter(comm, &is_inter) != MPI_SUCCESS)
    fail(MPI_ERR_COMM, "the parent, %#x, is not a communicator or has been freed", comm);
  if (is_inter != 0)
    reject_intercommunicator();
}

Parent *find_attached(MPI_Comm comm) {
  void *value = nullptr;
  int found = 0;
  if (const int keyval = parents.keyval.load(); keyval != MPI_KEYVAL_INVALID)
    check(mpich.Comm_get_attr(comm, keyval, static_cast<void *>(&value), &found));
  return found != 0 ? static_cast<Parent *>(value) : nullptr;
}

} // namespace

void require_running_mpi(const char *what) {
  if (process.stage == Stage::Running) [[likely]]
    return;
  if (process.stage == Stage::Finalized)
    fatal("%s: MPI_Finalize has been called; thread ranks exist only before it", what);
  int initialized = 0;
  mpich.Initialized(&initialized);
  if (initialized != 0)
    fatal("%s: MPI was started without Weft; link with weftcc, or put -lweft before -lmpi", what);
  fatal("%s: MPI_Init has not been called; call it before the first region", what);
}

Member::Member(Parent &home, int thread_num)
    : Rank(home.block * max_team_size + thread_num), home(home), thread_num(thread_num) {}

Parent &Parent::make(MPI_Comm comm, Comm *outer_comm) {
  std::vector<int> processes;
  int rank = 0;
  if (outer_comm != nullptr) {
    rank = outer_comm->rank;
    for (const Address &member : outer_comm->peers)
      processes.push_back(member.process);
  } else {
    processes = processes_of(comm);
    check(mpich.Comm_rank(comm, &rank));
  }
  const std::lock_guard guard(parents.mutex);
  if (parents.spare.empty()) {
    if (parents.all.size() + 1 == max_mailbox_blocks)
      fail(MPI_ERR_OTHER, "too many parent communicators; a process can have %u at once",
           max_mailbox_blocks - 1);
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
  if (Parent *known = find_attached(comm))
    return *known;
  if (int keyval = parents.keyval; keyval == MPI_KEYVAL_INVALID) {
    check(mpich.Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_comm_freed, &keyval, nullptr));
    parents.keyval = keyval;
  }
  Parent &parent = make(comm, nullptr);
  check(mpich.Comm_set_attr(comm, parents.keyval, &parent));
  if (comm == MPI_COMM_WORLD)
    world_parent = &parent;
  return parent;
}

Parent &Parent::attached_to(Comm &comm) {
  if (comm.is_inter())
    reject_intercommunicator();
  const ObjectSection section(comm.owner.lock);
  if (comm.inner_teams == nullptr)
    comm.inner_teams = std::shared_ptr<Parent>(&make(MPI_COMM_NULL, &comm),
                                               [](Parent *parent) { parent->dissolve(); });
  return *static_cast<Parent *>(comm.inner_teams.get());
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
    if (parent->processes.size() != 1)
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
  if (find_comm(handle) != nullptr)
    fail(MPI_ERR_COMM, "the parent is a thread communicator; call it outside the region");
  check_process_level_parent(handle);
  MPI_Comm duplicate = MPI_COMM_NULL;
  check(mpich.Comm_dup(handle, &duplicate));
  Parent &parent = make(duplicate, nullptr);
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
    members.emplace_back(new Member(*this, static_cast<int>(members.size())))->announce();
}

void Parent::delete_attributes() {
  for (auto &[sizes, each] : layouts)
    for (const std::shared_ptr<Comm> &team : each.comms) {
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
  set_aside_stats(*this);
  for (Member *member : members) {
    discard_messages(*member);
    const ObjectSection section(member->lock);
    member->team = nullptr;
    member->self.reset();
    member->attached_buffer = {};
  }
  layout = nullptr;
  uniform_layouts.clear();
  layouts.clear();
  log.parent_id = log.entries = log.promised_digest = 0;
  log.is_promised = false;
  by_team_handle.remove(team_handle);
  release();
  const std::lock_guard guard(parents.mutex);
  parents.spare.push_back(this);
}

} // namespace weft
