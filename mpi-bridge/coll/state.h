// What one rank keeps about the collectives of one communicator. MPI lets only one of the rank's
// threads at a time call a collective on it, so nothing here is locked.
#pragma once

#include "coll/selection.h"

namespace weft::coll {

class State final : public CommExtension {
public:
  explicit State(Comm &comm);
  ~State() override { delete spare_.load(); }
  State(const State &) = delete;
  State &operator=(const State &) = delete;

  WEFT_INLINE static State &of(Comm &comm) {
    if (comm.collectives == nullptr) [[unlikely]]
      comm.collectives = std::make_unique<State>(comm);
    return static_cast<State &>(*comm.collectives);
  }

  // Gives a collective its place in the order.
  WEFT_INLINE int next_tag(Form form, const Call &call) {
    if (calls_until_fastboxes_ != 0) [[unlikely]]
      count_towards_fastboxes(form);
    const int series = (form == Form::Persistent ? tag::persistent : 0) |
                       (form == Form::Nonblocking && !settings.check ? tag::nonblocking : 0) |
                       (call.local_group_only && comm.is_inter() ? tag::local_group : 0);
    return tag::of(made_[series / tag::persistent]++, series);
  }

  // The same for a blocking call that sends no message.
  void skip_tag() { ++made_[0]; }

  // For a blocking call that has taken its tag. Null unless it may use the board.
  WEFT_INLINE Board *board_for(const Position &at) {
    const bool is_due = board.is_open() || (may_have_board_ && made_[0] >= calls_before_shortcuts);
    return is_due && &at == &by_locality ? &board : nullptr;
  }

  // A scan, and an operator that does not commute, need the ranks in their order.
  WEFT_INLINE const Position &position_for(const Call &call) {
    if (by_locality.hierarchy.is_in_rank_order() ||
        (call.kind != Kind::Scan && call.kind != Kind::Exscan && call.reduction.commutes()))
      return by_locality;
    return by_rank();
  }

  // For a collective that outlasts its call. Any thread of the rank may give it back.
  std::unique_ptr<Schedule> take_schedule();
  void give_back(std::unique_ptr<Schedule> schedule);

  Comm &comm;
  const Position by_locality;
  const Traits traits;
  const std::shared_ptr<Fastboxes> fastboxes;
  Schedule blocking;
  Board board;
  bool in_blocking_call = false;

private:
  void count_towards_fastboxes(Form form);
  const Position &by_rank();

  // A communicator that is used only a few times is not worth the memory of a board and boxes.
  static constexpr int calls_before_shortcuts = 4;

  const bool may_have_board_;
  int calls_until_fastboxes_ = calls_before_shortcuts;
  std::array<std::uint32_t, 8> made_{};
  std::unique_ptr<const Position> by_rank_;
  std::atomic<Schedule *> spare_ = nullptr;
};

} // namespace weft::coll
