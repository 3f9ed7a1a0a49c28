#include "runtime/program_ranks.h"

#include "coll/basic.h"
#include "comm/program.h"
#include "comm/type_attributes.h"
#include "derive/duplicate.h"
#include "host/gpu.h"
#include "host/info.h"
#include "runtime/failures.h"
#include "runtime/library_start.h"
#include "runtime/region.h"

#include <algorithm>

namespace weft {
namespace {

constinit std::atomic<Parent *> program_parent = nullptr;
constinit AddressSpace address_space = AddressSpace::Own;

void note_failing_rank() {
  if (Program *program = own_program())
    program->is_failing = true;
}

// MPICH only warns of these, and programs rely on that.
void warn_of_posted_receives(Rank &rank) {
  rank.for_each_endpoint([&](Endpoint &endpoint) {
    const ObjectSection section(endpoint.lock);
    if (const UserRequest *request = endpoint.requests.find_incomplete();
        request != nullptr && request->posted)
      warn("rank %d: MPI_Finalize: a request is still incomplete: %s", rank.team->rank,
           describe(*request).c_str());
  });
}

} // namespace

const Layout &open_program_ranks(int count, AddressSpace space) {
  const CallSection section;
  try {
    Parent &parent = Parent::claim(MPI_COMM_WORLD);
    open_region(parent, count, {Activation::Program, MPI_COMM_WORLD, false, "main"});
    // Never destroyed: the program's threads and destructors may outlast MPI.
    for (Member *member : parent.members)
      member->program = new Program;
    if (info_value(MPI_INFO_ENV, "maxprocs"))
      set_info_value(MPI_INFO_ENV, "maxprocs", std::to_string(parent.layout->group->size()));
    on_failure(note_failing_rank);
    address_space = space;
    program_parent = &parent;
    return *parent.layout;
  } catch (const std::exception &) {
    fatal("cannot start the ranks: %s", current_error().what());
  }
}

void close_program_ranks() {
  Parent *const parent = program_parent.exchange(nullptr);
  if (parent == nullptr)
    return;
  for (Member *member : parent->members)
    member->share();
  // What a program has left incomplete is no reason to fail it.
  parent->may_have_requests = false;
  close_region(*parent);
  parent->release();
  act_as(joined_rank = nullptr);
}

Member *program_rank(int index) {
  const Parent *parent = program_parent;
  return parent != nullptr ? parent->members[index] : nullptr;
}

Member *rank_of_process() {
  Member *const first = program_rank(0);
  return first != nullptr && address_space == AddressSpace::Own ? first : nullptr;
}

bool join_program_rank(int index) {
  Member *const member = program_rank(index);
  if (member == nullptr || joined_rank != nullptr)
    return member != nullptr;
  const CallSection section;
  bool is_first = false;
  {
    const std::lock_guard guard(member->program->joining);
    is_first = member->team == nullptr;
    if (is_first) {
      enter_region(member->home, index, nullptr, false);
      member->program->process_id = getpid();
      watch_process_of(*member);
      survive_usr1();
    }
  }
  if (!is_first)
    member->share();
  joined_rank = member;
  // The thread may be in a region with the clause.
  if (current_rank() == nullptr)
    act_as(member);
  return true;
}

void initialize_program_rank(Rank &rank, int thread_level) {
  Program &program = *rank.program;
  if (program.stage != Stage::BeforeInit)
    fail(MPI_ERR_OTHER, "MPI was initialized before; a rank may do that only once");
  program.thread_level = std::clamp<int>(thread_level, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE);
  program.main_thread = pthread_self();
  program.stage = Stage::Running;
  // In a shared address space, Weft has started before the program's libraries were loaded.
  static std::once_flag once;
  std::call_once(once, host::look_for_gpu);
  program.final_comm = private_duplicate(*rank.team);
  coll::barrier(*program.final_comm);
}

void finalize_program_rank(Rank &rank) {
  if (const Stage stage = rank.program->stage; stage != Stage::Running)
    fatal("rank %d: MPI_Finalize: %s", rank.team->rank,
          stage == Stage::BeforeInit ? "called before MPI_Init" : "called a second time");
  if (current_rank() != &rank)
    fatal("MPI_Finalize is called inside the region at %s; call it after the region",
          current_member()->home.where);
  rank.self->delete_attributes();
  rank.team->delete_attributes();
  delete_predefined_type_attributes();
  rank.attached_buffer.flush(rank.main);
  coll::barrier(*rank.program->final_comm);
  warn_of_posted_receives(rank);
  rank.share();
  rank.program->stage = Stage::Finalized;
}

} // namespace weft
