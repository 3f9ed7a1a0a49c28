// Carries out the steps of one rank's part in a collective, for all three forms of a call.
//
// An algorithm names its steps in order. Sends and receives are complete after the next wait().
// Each step runs as it is named, so a blocking call stores none. A nonblocking call stores those
// after the first wait() that would block, and advance() runs them later. Code that needs the
// outcome of earlier steps therefore goes into then().
//
// A rank that meets an error keeps to its steps, so that no peer hangs: it skips its local work,
// and sends messages of a wrong length, which pass the failure on. The error is thrown at the end.
#pragma once

#include "coll/board.h"
#include "coll/messages.h"
#include "coll/scratch.h"
#include "coll/step_stack.h"
#include "datatype/reduction.h"

namespace weft::coll {

// Copies a block as a message would, and throws if its length is wrong.
void copy_block(const Buffer &to, const Buffer &from, Length length = Length::Exact);

// One thread at a time may use it.
class Schedule final : public Operation {
public:
  Schedule(Comm &comm, std::span<FastboxEnd> fastboxes) : comm(comm), messages_(comm, fastboxes) {}

  // Starts a collective, whose steps `name_steps()` names. A blocking one is complete on return,
  // and only that may have a board. With an observer, no step is done.
  template <class NameSteps>
  WEFT_INLINE void begin(const Messages::Options &options, Board *board, NameSteps name_steps) {
    messages_.begin(options);
    board_ = board;
    try {
      name_steps();
      wait();
    } catch (const std::exception &) {
      messages_.give_up();
    }
  }
  // True once the collective is complete. Then it throws its error, if it has one.
  bool advance() override;
  // For a blocking collective, in place of advance().
  WEFT_INLINE void finish() {
    scratch_.clear();
    messages_.finish();
  }
  std::string describe() const override { return "a collective" + describe_wait(); }
  std::string describe_wait() const { return messages_.describe_wait(); }

  // Runs `step()` when all earlier waits are over. It may name further steps, which come next. It
  // must capture by value, except for what lives as long as the collective.
  template <class Step> WEFT_INLINE void then(Step step) {
    if (is_stalled_) [[unlikely]]
      steps_.add(step);
    else
      step();
  }
  // The same, unless the rank has failed by then. Only where all peers of those steps are known to
  // have failed too, or none.
  template <class Step> WEFT_INLINE void then_unless_failed(Step step) {
    wait();
    then([this, step] {
      if (!has_failed())
        step();
    });
  }
  // `step(index)` for each index, of which only one is stored at a time.
  template <class Step> void repeat(std::size_t first, std::size_t end, Step step) {
    for (; first < end && !is_stalled_; ++first)
      step(first);
    if (first < end)
      steps_.add([this, first, end, step] { repeat(first, end, step); });
  }
  // Local work, which a rank that has failed skips. What it throws is the collective's error.
  template <class Work> void act(Work work) {
    then([this, work] { run_local(work); });
  }

  // The slow ways of these get copies, so that the arguments can stay in registers.
  WEFT_INLINE void send(Peer to, const Buffer &buffer) {
    if (is_stalled_) [[unlikely]]
      store_send(to, {buffer.address, buffer.count, buffer.type});
    else
      messages_.start_sending(to, buffer.address, buffer.count, buffer.type);
  }
  WEFT_INLINE void receive(Peer from, const Buffer &buffer, Length length = Length::Exact) {
    if (is_stalled_) [[unlikely]]
      store_receive(from, {buffer.address, buffer.count, buffer.type}, length);
    else
      messages_.start_receiving(from, buffer.address, buffer.count, buffer.type, length);
  }
  WEFT_INLINE void wait() {
    if (is_stalled_ || messages_.has_pending())
      await_messages();
  }
  WEFT_INLINE void copy(const Buffer &to, const Buffer &from, Length length = Length::Exact) {
    if (!may_work_now() || from.bytes() != to.bytes() || !to.is_contiguous() ||
        !from.is_contiguous()) [[unlikely]]
      copy_as_step({to.address, to.count, to.type}, {from.address, from.count, from.type}, length);
    else if (to.data() != from.data())
      copy_bytes(to.data(), from.data(), from.bytes());
  }
  void combine(const Reduction &reduction, std::byte *out, const std::byte *left,
               const std::byte *right, std::size_t items);

  // Room for data, until the collective ends. If memory is short, the rank fails and gets null.
  WEFT_INLINE std::byte *scratch(std::size_t size) {
    std::byte *const small = scratch_.try_take_small(size);
    return small != nullptr ? small : large_scratch(size);
  }
  // The same for what the steps themselves depend on, which throws instead.
  template <class T> T *make_array(std::size_t count, const T &value = {}) {
    static_assert(std::is_trivially_destructible_v<T>);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be pointers
    auto *const items = reinterpret_cast<T *>(scratch(count * sizeof(T)));
    if (items == nullptr)
      throw std::bad_alloc();
    std::uninitialized_fill_n(items, count, value);
    return items;
  }
  template <class T> T *make(const T &value) { return make_array(1, value); }

  bool blocks() const { return messages_.options().blocks; }
  // For then(), after a wait().
  bool has_failed() const { return messages_.has_failed(); }
  // At any time. If false, the steps that have been named so far have all succeeded.
  bool may_have_failed() const { return is_stalled_ || has_failed(); }
  bool has_signal_from(int rank) const { return messages_.has_signal_from(rank); }
  // For then(), within one group: the next message to each peer may take its fastbox once more.
  void allow_second_contact() { messages_.allow_second_contact(); }
  // Whether the collective may have a board, and that board. All ranks get the same answers, and
  // must ask for the board at the same step.
  bool may_have_board() const { return board_ != nullptr; }
  WEFT_INLINE Board *board() { return may_have_board() && board_->open() ? board_ : nullptr; }
  // The remaining steps do without the board.
  void leave_board() { board_ = nullptr; }
  // Calls `take_part(agenda)`, which is one round on the board. It fails on all ranks or on none.
  template <class TakePart> WEFT_INLINE void round(Agenda agenda, TakePart take_part) {
    wait();
    try {
      if (has_failed()) [[unlikely]]
        board_->meet(Agenda::Failed);
      else
        take_part(agenda);
    } catch (const std::exception &) {
      messages_.note_current_error();
    }
  }

  Comm &comm;

private:
  bool may_work_now() const {
    return !may_have_failed() && messages_.options().observer == nullptr;
  }
  template <class Work> WEFT_INLINE void run_local(const Work &work) {
    if (!may_work_now()) [[unlikely]]
      return;
    try {
      work();
    } catch (const std::exception &) {
      messages_.note_current_error();
    }
  }
  void copy_as_step(const Buffer &to, const Buffer &from, Length length);
  void store_send(Peer to, const Buffer &buffer);
  void store_receive(Peer from, const Buffer &buffer, Length length);
  void await_messages();
  std::byte *large_scratch(std::size_t size);

  bool is_stalled_ = false; // at a wait of a nonblocking collective
  Board *board_ = nullptr;
  Messages messages_;
  StepStack steps_;
  Scratch scratch_;
};

} // namespace weft::coll
