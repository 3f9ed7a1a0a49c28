#include "coll/collective.h"

#include "coll/check.h"
#include "coll/direct.h"
#include "coll/plan.h"
#include "coll/traffic.h"

namespace weft::coll {
namespace {

WEFT_INLINE void check_is_free(const State &state) {
  if (state.in_blocking_call) [[unlikely]]
    fail(MPI_ERR_OTHER, "another task or thread of this rank is in a collective on the same "
                        "communicator; order them, or give each a duplicate");
}

// Spans a blocking collective, which has the state's schedule and board to itself.
class BlockingCall {
public:
  WEFT_INLINE BlockingCall(State &state, const Call &call) : state_(state) {
    check_is_free(state);
    state.in_blocking_call = true;
    state.schedule.set_tag(state.next_tag(Form::Blocking, call.local_group_only));
  }
  WEFT_INLINE ~BlockingCall() {
    state_.schedule.clear();
    state_.in_blocking_call = false;
  }
  BlockingCall(const BlockingCall &) = delete;
  BlockingCall &operator=(const BlockingCall &) = delete;

private:
  State &state_;
};

WEFT_COLD void check_first(State &state, const Call &call) {
  Schedule &schedule = state.schedule;
  plan_call_check(schedule, state, call, Form::Blocking);
  schedule.run(
      {.collective = state.comm.group->members(), .collective_context = state.comm.context});
  schedule.clear();
  plan_signature_check(schedule, state, call);
  schedule.run();
  schedule.clear();
}

// False if there is no direct path. All ranks decide alike, whatever their counts.
WEFT_INLINE bool perform_directly(State &state, const Call &call) {
  const Layout &layout = *state.by_process.layout;
  if (layout.size() == 1 || spans_two_groups(state.comm, call) ||
      !(layout.is_in_rank_order() || call.reduction.commutes()))
    return false;
  // Two ranks are quicker with one message each way than with two meetings.
  const bool many_in_one_process = layout.node_count() == 1 && layout.size() > 2;
  switch (call.kind) {
  case Kind::Barrier:
    barrier_directly(state);
    return true;
  case Kind::Allreduce:
    allreduce_directly(state, call);
    return true;
  case Kind::Reduce:
    reduce_directly(state, call);
    return true;
  case Kind::Allgather:
  case Kind::Allgatherv:
  case Kind::Alltoall:
  case Kind::Alltoallv:
  case Kind::Alltoallw:
    if (many_in_one_process)
      fetch_directly(state, call);
    return many_in_one_process;
  case Kind::ReduceScatter:
  case Kind::ReduceScatterBlock:
    if (layout.node_count() == 1)
      reduce_scatter_directly(state, call);
    return layout.node_count() == 1;
  default:
    return false;
  }
}

} // namespace

void perform(Comm &comm, const Call &call) {
  State &state = State::of(comm);
  const BlockingCall blocking(state, call);
  if (settings.check) [[unlikely]]
    check_first(state, call);
  if (!perform_directly(state, call)) {
    plan(state.schedule, state, call);
    state.schedule.run();
  }
}

void perform_barrier(Comm &comm) {
  State &state = State::of(comm);
  if (!state.is_in_one_process || settings.check)
    return perform(comm, Call{Kind::Barrier});
  // No rank sends a message, so none needs a tag or a schedule.
  check_is_free(state);
  BoardUser &board = state.board();
  state.in_blocking_call = true;
  const bool agreed = board.meet(label_of(Kind::Barrier));
  state.in_blocking_call = false;
  if (!agreed) [[unlikely]] {
    state.next_tag(Form::Blocking, false); // as the ranks in the other collective have
    throw disagreement();
  }
}

std::unique_ptr<Operation> make_operation(Comm &comm, const Call &call, Form form) {
  State &state = State::of(comm);
  auto schedule = std::make_unique<Schedule>(comm);
  schedule->set_tag(state.next_tag(form, call.local_group_only));
  schedule->outlast_call();
  if (settings.check) [[unlikely]] {
    plan_call_check(*schedule, state, call, form);
    plan_signature_check(*schedule, state, call);
  }
  plan(*schedule, state, call);
  return schedule;
}

void start_nonblocking(Comm &comm, const Call &call, MPI_Request *request) {
  MPI_Request &result = required(request, "request");
  result = submit(comm.owner, make_operation(comm, call, Form::Nonblocking), comm.handle);
}

void make_persistent(Comm &comm, const Call &call, MPI_Request *request) {
  MPI_Request &result = required(request, "request");
  result = submit_persistent(comm.owner, make_operation(comm, call, Form::Persistent), comm.handle);
}

} // namespace weft::coll
