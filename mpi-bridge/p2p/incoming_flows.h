// Which endpoint of a rank matches which messages, and how they get there in order; see flows.h.
//
// A communicator belongs to one endpoint until threads compete for it. It is then split by source,
// and a source that they still compete for is split by tag. A wildcard undoes the split that it
// would reach across. Any of the rank's endpoints may read all that under its lock, and it changes
// only in an ExclusiveSection. incoming_flows.cpp routes packets, and flow_owners.cpp moves flows.
#pragma once

#include "p2p/endpoint.h"
#include "p2p/flows.h"

#include <functional>
#include <map>
#include <vector>

namespace weft {

// The address of a communicator's source, by rank.
using AddressBook = std::function<Address(int)>;

// A copy of a packet that must wait until earlier ones have been handled.
struct StoredPacket {
  // A pipelined message becomes an eager one.
  StoredPacket(const Header &original, const std::byte *bytes, std::size_t size);

  Header header;
  std::vector<std::byte> payload; // may be longer than a header can tell
};

// Which endpoint matches a communicator or a flow, and how much other threads want it.
struct Claim {
  // Uses by other threads before it moves or is split. Each change doubles that.
  static constexpr std::uint32_t least_patience = 16;

  bool note_foreign_use() { return pressure.fetch_add(1, std::memory_order_relaxed) >= patience; }
  void note_change(std::uint32_t least = least_patience) {
    patience = std::clamp(2 * patience, least, 1U << 30);
    pressure = 0;
  }

  Endpoint *owner = nullptr;
  std::atomic<std::uint32_t> pressure = 0;
  std::uint32_t patience = least_patience;
};

// What is not atomic belongs to the owner.
struct alignas(2 * cache_line) IncomingFlow : Claim {
  std::uint32_t next_number() const { return matched.load(std::memory_order_relaxed); }
  // Two threads may read the clock and take their numbers in opposite orders. Raising the later
  // message's time to the other's is safe, since that time was read before either send ended.
  WEFT_INLINE void admit(const Serial &next) {
    last_time = std::max(last_time, next.time);
    matched.store(next.number + 1, std::memory_order_relaxed);
  }
  void give_to(Endpoint &endpoint);

  std::atomic<std::uint32_t> matched = 0;
  std::uint32_t generation = 0; // its conversation's
  bool is_used_by_owner = false;
  std::atomic<bool> is_redirected = false;
  std::atomic<const Endpoint *> last_foreign_user = nullptr;
  std::uint64_t last_time = 0;
  std::map<std::uint32_t, StoredPacket> early; // by number
};

class IncomingFlows {
public:
  explicit IncomingFlows(Messenger &rank) : rank_(rank) {}

  bool is_empty() const { return scopes_.empty(); }
  // Whether a message waits for an earlier one, which may lie at any endpoint. Any thread.
  bool has_gaps() const { return gaps_ != 0; }

  // Whether a receive or probe belongs in the matcher of this endpoint, whose lock is held.
  WEFT_INLINE bool is_matched_at(Endpoint &endpoint, const Envelope &pattern) {
    Flow *const flow = own_flow(endpoint, pattern);
    if (flow == nullptr)
      return owner_of(Envelope(pattern)) == &endpoint;
    flow->is_used_by_owner = true;
    return true;
  }

  // The endpoint at which a receive or probe belongs for now, for a thread with the endpoint `own`.
  // With `senders`, a thread that keeps asking gets the flow. The caller holds no lock but that of
  // the main endpoint. It may wait for a sender's progress thread.
  Endpoint &find_owner(Endpoint &own, const Envelope &pattern, const AddressBook &senders);

  // The communicator is gone. Locks as for find_owner().
  void forget(Context context);

  // For a message, a Cancel or a Reshape, under the lock of the endpoint that it has arrived at.
  void route(Endpoint &at, const Header &header, const std::byte *payload);

  void take_forwarded(Endpoint &at, const std::byte *payload);

  // Counts a numbered message as matched if it is the next of a flow of this endpoint, and no other
  // waits for it. Under the endpoint's lock.
  WEFT_INLINE bool try_admit(Endpoint &at, const Envelope &envelope, const Serial &serial) {
    Flow *const flow = own_flow(at, envelope);
    if (flow == nullptr || flow->generation != serial.generation ||
        flow->next_number() != serial.number || !flow->early.empty())
      return false;
    flow->admit(serial);
    return true;
  }

  // The time for the unexpected queue of the message that has last been admitted there.
  WEFT_INLINE static std::uint64_t admitted_time(const Endpoint &at) {
    return at.recent.incoming.flow->last_time;
  }

private:
  class Settling;

  using Flow = IncomingFlow;

  // Its envelope, with tag 0, is its key in the index.
  struct alignas(cache_line) Conversation : MatchEntry {
    WEFT_INLINE Flow &flow(int tag) { return flows[flow_index(tag, flows.size())]; }
    bool is_split() const { return flows.size() != 1; }
    bool may_be_split() const { return is_split() || has_asked_for_split; }

    std::vector<Flow> flows; // one while it is closed
    Address sender{};
    bool has_asked_for_split = false;
    int unanswered = 0;
    // Until all messages of the present generation have been matched. The main endpoint's.
    bool is_reshaping = false;
    Steering reshape{};
  };

  // A communicator. Unless it is split, its owner has all its flows.
  struct Scope : Claim {
    bool is_split = false;
    AddressBook senders; // empty unless a thread has claimed it, and it still exists
    int unanswered = 0;
    std::map<int, Conversation> conversations; // by source
  };

  WEFT_INLINE Conversation *find(const Envelope &envelope) const {
    return static_cast<Conversation *>(index_.oldest({envelope.context, envelope.source, 0}));
  }
  // Null unless the pattern lies within one flow, and that belongs to the endpoint.
  WEFT_INLINE Flow *own_flow(Endpoint &endpoint, const Envelope &pattern) {
    const auto &recent = endpoint.recent.incoming;
    return recent.envelope == pattern ? recent.flow : look_up_own_flow(endpoint, pattern);
  }
  Flow *look_up_own_flow(Endpoint &endpoint, Envelope pattern);
  Scope *find_scope(Context context);
  Scope &provide_scope(Context context);
  Conversation &provide(const Envelope &envelope, const Address &sender);
  // Null if a wildcard would reach across a split.
  Endpoint *owner_of(const Envelope &pattern);

  void route_unnumbered(const Header &header, const std::byte *payload, std::size_t size);
  void route_numbered(Endpoint &at, const Header &header, const std::byte *payload,
                      std::size_t size);
  static void take_in_turn(Flow &flow, const Header &header, const std::byte *payload,
                           std::size_t size);
  void redirect(Conversation &conversation, int tag);
  void park(const Header &header, const std::byte *payload, std::size_t size);
  void begin_reshape(const Envelope &envelope, const Steering &reshape);
  bool try_settle(const Envelope &envelope);
  void apply_reshape(Conversation &conversation, const Steering &reshape);

  bool is_change_due(Endpoint &own, const Envelope &pattern);
  void change_for(Endpoint &own, const Envelope &pattern, const AddressBook &senders);
  void merge_for(Endpoint &own, const Envelope &pattern);
  void give_scope(Scope &scope, Endpoint &endpoint);
  void ask(Conversation &conversation, std::uint16_t flows);
  void restore_order(const Conversation &conversation, Endpoint &heir);
  void rehome(Context context);

  MatchTable index_;
  Messenger &rank_;
  std::map<Context, Scope> scopes_;
  int split_conversations_ = 0;
  // What must wait for a Reshape, by context and source. The main endpoint's.
  std::map<std::pair<Context, int>, std::vector<StoredPacket>> parked_;
  alignas(cache_line) std::atomic<int> gaps_ = 0; // flows that have early messages
};

} // namespace weft
