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
#include "coll/fastbox.h"
#include "coll/tag.h"
#include "datatype/reduction.h"
#include "p2p/operation.h"
#include "p2p/wait.h"

#include <functional>
#include <optional>

namespace weft::coll {

// A rank of the local group, or of an intercommunicator's remote one.
struct Peer {
  int rank : 31;
  bool remote : 1 = false;
};

enum class Length : std::uint8_t {
  Exact,
  AtMost,
  ExactOrSignal, // an empty message is no error; see has_signal_from()
};

// Copies a block as a message would, and throws if its length is wrong.
void copy_block(const Buffer &to, const Buffer &from, Length length = Length::Exact);

inline Buffer nothing() { return Buffer::of_bytes(nullptr, 0); }

// The length of the messages of a barrier.
inline constexpr std::size_t barrier_size = 3;

// One thread at a time may use it.
class Schedule final : public Operation {
public:
  // Is told of each send, in place of doing any step.
  using Observer = std::function<void(Peer to, std::size_t bytes)>;

  struct Options {
    int tag;
    bool blocks;
    bool uses_fastboxes = true;
    Board *board = nullptr; // only if it blocks
    const Observer *observer = nullptr;
  };

  Schedule(Comm &comm, std::span<FastboxEnd> fastboxes) : comm(comm), fastboxes_(fastboxes) {}

  // Starts a collective, whose steps `name_steps()` names. A blocking one is complete on return.
  template <class NameSteps> WEFT_INLINE void begin(const Options &options, NameSteps name_steps) {
    options_ = options;
    sent_to_ = received_from_ = options.uses_fastboxes ? 0 : ~std::uint64_t{0};
    try {
      name_steps();
      wait();
    } catch (const std::exception &) {
      give_up();
    }
  }
  // True once the collective is complete. Then it throws its error, if it has one.
  bool advance() override;
  // For a blocking collective, in place of advance().
  WEFT_INLINE void finish() {
    small_scratch_used_ = 0;
    if (needs_clearing_) [[unlikely]]
      clear_and_throw_if_failed();
  }
  std::string describe() const override { return "a collective" + describe_wait(); }
  // Such as ", which waits for rank 3", or empty.
  std::string describe_wait() const;

  // Runs `step()` when all earlier waits are over. It may name further steps, which come next. It
  // must capture by value, except for what lives as long as the collective.
  template <class Step> WEFT_INLINE void then(Step step) {
    if (is_stalled_) [[unlikely]]
      store(step);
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
      store([this, first, end, step] { repeat(first, end, step); });
  }
  // Local work, which a rank that has failed skips. What it throws is the collective's error.
  template <class Work> void act(Work work) {
    then([this, work] { run_local(work); });
  }

  // These are the steps of small collectives, and keep their arguments in registers. A load that is
  // wider than the stores before it would wait for all stores, the one to a fastbox included.
  WEFT_INLINE void send(Peer to, const Buffer &buffer) {
    start_sending(to, buffer.address, buffer.count, buffer.type);
  }
  WEFT_INLINE void receive(Peer from, const Buffer &buffer, Length length = Length::Exact) {
    start_receiving(from, buffer.address, buffer.count, buffer.type, length);
  }
  WEFT_INLINE void wait() {
    if (is_stalled_ || started_ != 0)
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
    if (size > small_scratch_.size() - small_scratch_used_)
      return large_scratch(size);
    return small_scratch_.data() +
           std::exchange(small_scratch_used_,
                         round_up(small_scratch_used_ + size, alignof(std::max_align_t)));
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

  // For then(), after a wait().
  bool has_failed() const { return error_.has_value(); }
  // At any time. If false, the steps that have been named so far have all succeeded.
  bool may_have_failed() const { return is_stalled_ || has_failed(); }
  // Whether the rank sent an empty message that was allowed as a signal, or was not expected.
  bool has_signal_from(int rank) const {
    return !signals_.empty() && std::ranges::find(signals_, rank) != signals_.end();
  }
  // For then(), within one group: the next message to each peer may take its fastbox once more.
  void allow_second_contact() {
    options_.tag |= tag::between_groups;
    sent_to_ = received_from_ = options_.uses_fastboxes ? 0 : ~std::uint64_t{0};
  }
  // Whether the collective may have a board, and that board. All ranks get the same answers, and
  // must ask for the board at the same step.
  bool may_have_board() const { return options_.board != nullptr; }
  WEFT_INLINE Board *board() {
    return may_have_board() && options_.board->open() ? options_.board : nullptr;
  }
  // The remaining steps do without.
  void leave_board() { options_.board = nullptr; }
  // Calls `take_part(agenda)`, which is one round on the board. It fails on all ranks or on none.
  template <class TakePart> WEFT_INLINE void round(Agenda agenda, TakePart take_part) {
    wait();
    try {
      if (has_failed()) [[unlikely]]
        options_.board->meet(Agenda::Failed);
      else
        take_part(agenda);
    } catch (const std::exception &) {
      note_current_error();
    }
  }

  Comm &comm;

private:
  struct StoredStep {
    StoredStep() {} // NOLINT(modernize-use-equals-default): leaves the closure unwritten

    void (*run)(const void *closure);
    alignas(void *) std::array<std::byte, 152> closure;
  };

  struct Message {
    explicit Message(Endpoint &owner) : request(owner) {}

    Buffer buffer;
    FastboxEnd *fastbox = nullptr; // to watch besides the request
    Peer peer{};
    int tag = 0;
    Length length = Length::Exact;
    bool is_receive = false;
    bool has_request = false;
    Request request;
  };

  template <class Step> WEFT_INLINE void store(const Step &step) {
    static_assert(std::is_trivially_copy_constructible_v<Step> &&
                  std::is_trivially_destructible_v<Step> &&
                  sizeof(Step) <= sizeof(StoredStep::closure));
    StoredStep &stored = add_step();
    stored.run = [](const void *closure) { (*static_cast<const Step *>(closure))(); };
    new (stored.closure.data()) Step(step);
  }

  StoredStep &add_step();

  bool may_work_now() const { return !may_have_failed() && options_.observer == nullptr; }
  template <class Work> WEFT_INLINE void run_local(const Work &work) {
    if (!may_work_now()) [[unlikely]]
      return;
    try {
      work();
    } catch (const std::exception &) {
      note_current_error();
    }
  }
  void copy_as_step(const Buffer &to, const Buffer &from, Length length);

  FastboxEnd *first_contact(Peer peer, std::uint64_t &contacted);
  Message &next_message(Peer peer, int tag);
  void start_sending(Peer to, void *address, MPI_Count items, const Datatype *type);
  void send_message(Peer to, int tag, const Buffer &buffer);
  void start_receiving(Peer from, void *address, MPI_Count items, const Datatype *type,
                       Length length);
  void add_receive(Peer from, FastboxEnd *end, const Buffer &buffer, Length length);
  void post(Message &message);

  void await_messages();
  bool try_fastbox(Message &message);
  bool is_complete(Message &message);
  bool post_bypassing_receives();
  bool collect_messages();
  void check_length(Peer from, std::size_t size, std::size_t expected, Length length);
  WEFT_COLD void note_other_length(Peer from, std::size_t size, std::size_t expected,
                                   Length length);
  WEFT_COLD void note_current_error();

  std::byte *large_scratch(std::size_t size);
  void clear_and_throw_if_failed();
  WEFT_COLD void give_up();

  Options options_{};
  std::span<FastboxEnd> fastboxes_;
  std::uint64_t sent_to_ = 0; // a bit for each fastbox
  std::uint64_t received_from_ = 0;
  bool is_stalled_ = false; // at a wait of a nonblocking collective
  bool needs_clearing_ = false;
  std::optional<Error> error_;

  std::vector<std::unique_ptr<Message>> messages_;
  std::size_t started_ = 0;
  std::size_t collected_ = 0;
  std::vector<int> signals_;

  // A stack, whose top is the next step. Those from `stacked_` on are new, and still in order.
  std::vector<StoredStep> steps_;
  std::size_t stacked_ = 0;

  std::vector<Bytes> large_scratch_;
  std::size_t small_scratch_used_ = 0;
  alignas(std::max_align_t) std::array<std::byte, 512> small_scratch_;
};

} // namespace weft::coll
