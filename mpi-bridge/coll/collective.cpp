#include "coll/collective.h"

#include "coll/check.h"

namespace weft::coll {
namespace {

WEFT_INLINE void name_steps(Schedule &schedule, State &state, const Position &at, const Call &call,
                            Form form, const char *function) {
  if (!settings.check || !call.is_checked) [[likely]]
    return select_and_plan(schedule, at,
                           state.traits | (schedule.may_have_board() ? with_board : 0), call);
  plan_checks(schedule, state, call, form, function);
  schedule.then_unless_failed(
      [&schedule, &state, &at, &call] { select_and_plan(schedule, at, state.traits, call); });
}

// A nonblocking or persistent collective. The user may free the communicator, the datatypes and
// the operator, and reuse the arrays of counts, so it keeps its own.
class PendingCollective final : public Operation {
public:
  PendingCollective(State &state, Call &&call, Form form)
      : comm_(state.comm.weak_from_this().lock()), state_(state), call_(std::move(call)),
        at_(state.position_for(call_)), function_(current_call), form_(form),
        schedule_(state.take_schedule()) {
    const Comm &comm = state.comm;
    const bool to_neighbours = is_neighbourhood(call_.kind);
    keep(call_.send, to_neighbours ? comm.topology->destinations.size() : comm.peers.size(),
         send_table_);
    keep(call_.receive, to_neighbours ? comm.topology->sources.size() : comm.peers.size(),
         receive_table_);
    for (int rank = 0; !call_.parts.is_null() && rank < comm.size; ++rank)
      parts_.push_back(call_.parts[rank]);
    if (!parts_.empty())
      call_.parts = parts_.data();
    tag_ = state.next_tag(form, call_);
  }
  ~PendingCollective() override { state_.give_back(std::move(schedule_)); }
  PendingCollective(const PendingCollective &) = delete;
  PendingCollective &operator=(const PendingCollective &) = delete;

  void start() override {
    schedule_->begin({.tag = tag_, .blocks = false, .uses_fastboxes = has_distinct_starts()},
                     nullptr,
                     [&] { name_steps(*schedule_, state_, at_, call_, form_, function_); });
    if (form_ == Form::Persistent && has_distinct_starts())
      tag_ ^= tag::odd_start;
  }
  bool advance() override { return schedule_->advance(); }
  bool runs_user_code() const override { return call_.reduction.is_users(); }
  bool may_be_abandoned() const override { return true; }
  std::string describe() const override {
    return (function_ != nullptr ? function_ : "a collective") + schedule_->describe_wait();
  }

private:
  // Two tags are enough to tell its starts apart if no rank can be two starts ahead of another.
  bool has_distinct_starts() const {
    const Kind kind = call_.kind;
    return form_ != Form::Persistent ||
           (!state_.comm.is_inter() && (kind == Kind::Barrier || kind == Kind::Allreduce ||
                                        kind == Kind::Allgather || kind == Kind::Alltoall));
  }

  void hold(const Datatype *type) {
    if (type != nullptr && !type->predefined && type != std::exchange(last_held_, type))
      holds_.emplace_back(*type);
  }
  WEFT_INLINE void keep(Blocks &blocks, std::size_t peers, std::vector<Buffer> &table) {
    hold(blocks.base.type);
    if (!blocks.varies()) [[likely]]
      return;
    table.reserve(peers);
    for (std::size_t peer = 0; peer < peers; ++peer)
      hold(table.emplace_back(blocks[static_cast<int>(peer)]).type);
    blocks.table = table.data();
  }

  std::shared_ptr<Comm> comm_;
  State &state_;
  Call call_;
  const Position &at_;
  const char *function_;
  Form form_;
  int tag_ = 0;
  std::unique_ptr<Schedule> schedule_;
  std::vector<DatatypeHold> holds_;
  const Datatype *last_held_ = nullptr;
  std::vector<Buffer> send_table_;
  std::vector<Buffer> receive_table_;
  std::vector<MPI_Count> parts_;
};

[[gnu::noinline]] void perform_by_schedule(Comm &comm, const Call &call) {
  State &state = State::of(comm);
  if (state.in_blocking_call) [[unlikely]]
    fail(MPI_ERR_OTHER, "another task or thread of this rank is in a collective on the same "
                        "communicator; order them, or give each a duplicate");
  const Position &at = state.position_for(call);
  const int tag = state.next_tag(Form::Blocking, call);
  Schedule &schedule = state.blocking;
  state.in_blocking_call = true;
  schedule.begin({.tag = tag, .blocks = true}, state.board_for(at),
                 [&] { name_steps(schedule, state, at, call, Form::Blocking, current_call); });
  state.in_blocking_call = false;
  schedule.finish();
}

// The round that the algorithms of a barrier and a short allreduce come down to, without the time
// that a schedule takes to get there. Either may meet the other. False if the call is another.
template <class Work>
WEFT_INLINE bool try_as_one_round(Comm &comm, const Call &call, Work meanwhile) {
  if (comm.collectives == nullptr)
    return false;
  State &state = State::of(comm);
  const Buffer &input = call.send.base;
  const bool is_barrier = call.kind == Kind::Barrier;
  if (!state.board.is_open() || state.in_blocking_call ||
      (!is_barrier && (call.kind != Kind::Allreduce || call.reduction.is_users() ||
                       !input.type->dense || input.bytes() - 1 >= Board::least_slot_size - 1)))
    return false;
  state.skip_tag();
  state.in_blocking_call = true;
  try {
    if (is_barrier)
      state.board.meet(agenda_of(Kind::Barrier, barrier_size));
    else
      state.board.reduce(agenda_of(Kind::Allreduce, input.bytes()), call.reduction, input.data(),
                         call.receive.base.data(), input.count, input.bytes(), meanwhile);
  } catch (const Error &) {
    state.in_blocking_call = false;
    throw;
  }
  state.in_blocking_call = false;
  return true;
}

} // namespace

void perform(Comm &comm, const Call &call) {
  if (!try_as_one_round(comm, call, NoWork()))
    perform_by_schedule(comm, call);
}

void allreduce_during(Comm &comm, const Call &call, const std::function<void()> &work) {
  std::exception_ptr failure;
  const auto attempt = [&] {
    try {
      work();
    } catch (const std::exception &) {
      failure = std::current_exception();
    }
  };
  if (!try_as_one_round(comm, call, attempt)) {
    perform_by_schedule(comm, call);
    work();
  } else if (failure) {
    std::rethrow_exception(failure);
  }
}

std::unique_ptr<Operation> make_operation(Comm &comm, Call &&call, Form form) {
  return std::make_unique<PendingCollective>(State::of(comm), std::move(call), form);
}

void start_nonblocking(Comm &comm, Call &&call, MPI_Request *request) {
  MPI_Request &result = required(request, "request");
  result = submit(comm.owner.main, make_operation(comm, std::move(call), Form::Nonblocking),
                  comm.handle);
}

void make_persistent(Comm &comm, Call &&call, MPI_Request *request) {
  MPI_Request &result = required(request, "request");
  result = submit_persistent(comm.owner.main,
                             make_operation(comm, std::move(call), Form::Persistent), comm.handle);
}

void dry_run(Comm &comm, const Call &call,
             const std::function<void(int rank, std::size_t bytes)> &on_send) {
  State &state = State::of(comm);
  const Messages::Observer observer = [&](Peer to, std::size_t bytes) { on_send(to.rank, bytes); };
  Schedule schedule(comm, {});
  schedule.begin({.tag = 0, .blocks = true, .observer = &observer}, nullptr,
                 [&] { select_and_plan(schedule, state.position_for(call), state.traits, call); });
  schedule.finish();
}

} // namespace weft::coll
