#include "coll/state.h"

namespace weft::coll {

State::State(Comm &comm)
    : comm(comm), by_locality(Hierarchy::of(*comm.group, Hierarchy::Order::ByLocality), comm.rank),
      traits(traits_of(by_locality.hierarchy)),
      fastboxes(std::make_shared<Fastboxes>(comm, by_locality)), blocking(comm, fastboxes->ends()),
      board(comm, by_locality),
      // A call that goes straight to the board would skip the comparison of its arguments.
      may_have_board_(comm.size > 1 && by_locality.node.size() == comm.size && !comm.is_inter() &&
                      !settings.check) {}

std::unique_ptr<Schedule> State::take_schedule() {
  std::unique_ptr<Schedule> schedule(spare_.exchange(nullptr));
  return schedule != nullptr ? std::move(schedule)
                             : std::make_unique<Schedule>(comm, fastboxes->ends());
}

void State::give_back(std::unique_ptr<Schedule> schedule) {
  delete spare_.exchange(schedule.release());
}

void State::count_towards_fastboxes(Form form) {
  calls_until_fastboxes_ = form == Form::Persistent ? 0 : calls_until_fastboxes_ - 1;
  if (calls_until_fastboxes_ == 0)
    fastboxes->open(comm, tag::fastbox_key);
}

const Position &State::by_rank() {
  if (by_rank_ == nullptr)
    by_rank_ =
        std::make_unique<Position>(Hierarchy::of(*comm.group, Hierarchy::Order::ByRank), comm.rank);
  return *by_rank_;
}

} // namespace weft::coll
