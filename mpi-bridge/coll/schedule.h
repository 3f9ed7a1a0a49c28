// A collective as one rank's list of steps, which serves the blocking, nonblocking and persistent
// forms alike. Sends and receives start in order, and are complete after the next wait().
//
// A rank that meets an error keeps to its list, so that no peer hangs: it skips its local steps,
// and sends messages of a wrong length, which pass the failure on. The error is thrown at the end.
#pragma once

#include "comm/comm.h"
#include "datatype/reduction.h"
#include "p2p/operation.h"
#include "p2p/wait.h"

#include <functional>
#include <optional>

namespace weft::coll {

// A rank of the local group, or of an intercommunicator's remote one.
struct Peer {
  int rank;
  bool remote = false;
};

enum class Length : std::uint8_t { Exact, AtMost };

// Copies a block as a message would, and throws if its length is wrong.
void copy_block(const Buffer &to, const Buffer &from, Length length);

class Schedule final : public Operation {
public:
  explicit Schedule(Comm &comm) : comm_(comm) {}

  // Messages between the groups of an intercommunicator have the tag after this one.
  void set_tag(int tag) { tag_ = tag; }

  // For a schedule that outlasts the call, before any step is added: the user may then free the
  // communicator and the datatypes.
  void outlast_call();
  // Drops the steps, but keeps a little memory for the next ones.
  WEFT_INLINE void clear() {
    if (!steps_.empty() || !scratch_.empty())
      drop_steps();
  }

  void set_reduction(const Reduction &reduction, const Datatype &type);
  // Lives as long as the steps.
  std::byte *scratch(std::size_t size);

  void send(Peer to, const Buffer &buffer) { add(Verb::Send, to, buffer); }
  void receive(Peer from, const Buffer &buffer, Length length = Length::Exact) {
    add(Verb::Receive, from, buffer).length = length;
  }
  void wait() {
    if (unawaited_ != 0)
      add_wait();
  }
  void copy(const Buffer &to, const Buffer &from, Length length = Length::Exact);
  void combine(std::byte *out, const std::byte *left, const std::byte *right, std::size_t items);
  void act(std::function<void()> action);
  // After an error, skips all further steps, or those before resume_here(). Only where all ranks
  // that take part in them are known to have met an error, or none.
  std::size_t skip_if_failed();
  void resume_here(std::size_t skip) { steps_[skip].buffer.count = std::ssize(steps_); }

  // An empty message can be a question, to which the sender awaits an empty answer. Both ranks
  // skip the answer if the asker had failed, or if it sent data instead.
  void answer_if_asked(Peer asker) { add(Verb::Answer, asker, nothing()); }
  void receive_answer(Peer from) { add(Verb::ReceiveAnswer, from, nothing()); }

  static Buffer nothing() { return Buffer::of_bytes(nullptr, 0); }

  // Runs the steps in the calling thread.
  void run(const Awaited &awaited = {});
  // The same, as a rank that has already met `error` if there is one. False instead of throwing.
  bool try_run(std::optional<Error> error);

  void start() override;
  bool advance() override;
  std::string describe() const override;

private:
  enum class Verb : std::uint8_t {
    Send,
    Receive,
    Answer,
    ReceiveAnswer,
    Wait,
    Copy,
    Combine,
    Act,
    Skip,
  };

  struct Step {
    Verb verb;
    Length length = Length::Exact;
    bool arrived_empty = false;
    Peer peer{};
    Buffer
        buffer{}; // Copy: the target. Combine: the output, in items. Act, Skip: count is an index
    Buffer source{};
    const std::byte *right = nullptr;
  };

  struct Message {
    std::optional<Request> request;
    Step *step = nullptr;
  };

  Step &add(Verb verb, Peer peer, const Buffer &buffer) {
    hold(*buffer.type);
    most_unawaited_ = std::max(most_unawaited_, ++unawaited_);
    return steps_.emplace_back(Step{.verb = verb, .peer = peer, .buffer = buffer});
  }
  void hold(const Datatype &type) {
    if (!type.predefined && name_ != nullptr && &type != last_held_) [[unlikely]]
      holds_.emplace_back(*(last_held_ = &type));
  }
  void add_wait();
  void drop_steps();
  void wait_for_all(const Awaited &awaited);
  bool proceed();

  void perform(Step &step);
  void start_sending(Step &step);
  void start_receiving(Step &step);
  Request &next_request(Step &step);
  bool was_asked_by(Peer peer) const;
  bool collect_messages();
  WEFT_COLD void note_failure(const Request &request, const Step &step);

  Comm &comm_;
  int tag_ = 0;
  const char *name_ = nullptr; // set if it outlasts the call
  std::shared_ptr<Comm> held_comm_;
  std::vector<DatatypeHold> holds_;
  const Datatype *last_held_ = nullptr;

  std::vector<Step> steps_;
  std::vector<std::function<void()>> actions_;
  std::vector<Bytes> scratch_;
  Reduction reduction_;
  std::size_t unawaited_ = 0;
  std::size_t most_unawaited_ = 0;

  std::unique_ptr<Message[]> messages_;
  std::size_t message_capacity_ = 0;
  std::size_t started_ = 0;
  std::size_t collected_ = 0;
  std::size_t next_step_ = 0;
  std::optional<Error> error_;
};

} // namespace weft::coll
