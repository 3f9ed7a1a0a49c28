// The messages of one rank's part in a collective, through fastboxes or the ordinary way.
//
// They also carry its failure. A rank that has failed sends messages of a wrong length, and a rank
// that receives one fails. One thread at a time may use it.
#pragma once

#include "coll/fastbox.h"
#include "coll/tag.h"
#include "p2p/operation.h"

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

inline Buffer nothing() { return Buffer::of_bytes(nullptr, 0); }

// The length of the messages of a barrier.
inline constexpr std::size_t barrier_size = 3;

class Messages {
public:
  // Is told of each send, in place of any message.
  using Observer = std::function<void(Peer to, std::size_t bytes)>;

  struct Options {
    int tag;
    bool blocks;
    bool uses_fastboxes = true;
    const Observer *observer = nullptr;
  };

  Messages(Comm &comm, std::span<FastboxEnd> fastboxes) : comm_(comm), fastboxes_(fastboxes) {}

  WEFT_INLINE void begin(const Options &options) {
    options_ = options;
    forget_contacts();
  }
  // Throws the collective's error, if it has one.
  WEFT_INLINE void finish() {
    if (needs_clearing_) [[unlikely]]
      clear_and_throw_if_failed();
  }
  const Options &options() const { return options_; }
  void allow_second_contact() {
    options_.tag |= tag::between_groups;
    forget_contacts();
  }

  // These keep their arguments in registers. A load that is wider than the stores before it would
  // wait for all stores, the one to a fastbox included.
  void start_sending(Peer to, void *address, MPI_Count items, const Datatype *type);
  void start_receiving(Peer from, void *address, MPI_Count items, const Datatype *type,
                       Length length);

  bool has_pending() const { return started_ != 0; }
  // Returns whether all messages are complete.
  bool collect();
  // Waits until all messages are complete. `operation` stands for the collective in the report of a
  // hang.
  void await(const Operation &operation);
  // Such as ", which waits for rank 3", or empty.
  std::string describe_wait() const;

  bool has_failed() const { return error_.has_value(); }
  WEFT_COLD void note_current_error();
  // The rank can no longer keep to its steps, so its peers would wait forever. Ends the job.
  WEFT_COLD void give_up() const;
  // Whether the rank sent an empty message that was allowed as a signal, or was not expected.
  bool has_signal_from(int rank) const {
    return !signals_.empty() && std::ranges::find(signals_, rank) != signals_.end();
  }

private:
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

  void forget_contacts() {
    sent_to_ = received_from_ = options_.uses_fastboxes ? 0 : ~std::uint64_t{0};
  }
  FastboxEnd *first_contact(Peer peer, std::uint64_t &contacted);
  Message &next_message(Peer peer, int tag);
  void send_message(Peer to, int tag, const Buffer &buffer);
  void add_receive(Peer from, FastboxEnd *end, const Buffer &buffer, Length length);
  void post(Message &message);

  bool try_fastbox(Message &message);
  bool is_complete(Message &message);
  bool post_bypassing_receives();
  void check_length(Peer from, std::size_t size, std::size_t expected, Length length);
  WEFT_COLD void note_other_length(Peer from, std::size_t size, std::size_t expected,
                                   Length length);
  void clear_and_throw_if_failed();

  Comm &comm_;
  Options options_{};
  std::span<FastboxEnd> fastboxes_;
  std::uint64_t sent_to_ = 0; // a bit for each fastbox
  std::uint64_t received_from_ = 0;
  bool needs_clearing_ = false;
  std::optional<Error> error_;

  std::vector<std::unique_ptr<Message>> messages_;
  std::size_t started_ = 0;
  std::size_t collected_ = 0;
  std::vector<int> signals_;
};

} // namespace weft::coll
