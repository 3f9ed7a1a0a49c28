// One VCI of this process, and its links to the VCIs of others.
//
// MPICH takes no lock inside a reserved VCI, so every call here needs `lock`. All receives name
// their source process and VCI; they exist only for links that have been used. A channel serves
// offered messages by itself, so whoever polls it moves them, whatever their ranks are doing.
#pragma once

#include "net/control.h"
#include "net/frame.h"
#include "shm/inbox.h"

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

namespace weft {

// The polling rank, which can take its own eager packets without the detour through its inbox.
struct Reader {
  std::uint32_t mailbox;
  Inbox *inbox;
  void *state;
  void (*take)(void *state, const Header &header, const std::byte *payload);
};

class Channel {
public:
  class Link {
  public:
    // Takes the credit for an eager message, unless the other side has too many unreceived.
    WEFT_INLINE bool take_credit(std::size_t size) {
      const bool enough = credit_ >= cost_of(size);
      credit_ -= enough ? cost_of(size) : 0;
      return enough;
    }

  private:
    friend class Channel;
    static constexpr std::uint64_t full_credit = std::uint64_t{4} << 20;
    static constexpr unsigned depth = 4;

    static std::uint64_t cost_of(std::size_t size) { return size + 128; }

    int process_ = 0;
    int channel_ = 0;

    std::unique_ptr<Frame> open_frame_;
    Transfer *open_frame_senders_ = nullptr;
    bool listed_as_open_ = false;
    unsigned frames_in_flight_ = 0;
    std::uint64_t credit_ = full_credit;

    // Receives complete in the order they were posted. One that has been read is posted again only
    // in the next poll, so that the reply does not wait for it.
    unsigned frames_read_ = 0;
    unsigned frames_reposted_ = 0;
    std::array<MPI_Request, depth> receives_{};
    std::unique_ptr<Frame[]> receive_frames_;
    std::uint64_t credit_owed_ = 0;
    std::uint64_t credit_withheld_ = 0;
    Inbox *withheld_for_ = nullptr;
  };

  Channel(MPI_Comm multiplex, int index, MPIX_Stream stream, int tag_limit)
      : comm_(multiplex), index_(index), stream_(stream), tag_limit_(tag_limit) {}

  int index() const { return index_; }

  WEFT_INLINE Link &link_to(int process, int channel) {
    if (recent_ == nullptr || recent_->process_ != process || recent_->channel_ != channel)
      recent_ = &find_link(process, channel, true);
    return *recent_;
  }
  // Answers another channel's first contact.
  void accept_link(int process, int channel) { find_link(process, channel, false); }

  // Adds a packet to the link's next frame. Write the payload to the result, then call send().
  std::byte *append(Link &link, const Header &header, std::uint32_t mailbox);
  // `sender`, if any, is done when the frame is. With `may_gather`, the later packets of a burst
  // wait for each other until the frame fills or the channel is polled.
  void send(Link &link, Transfer *sender, bool may_gather);

  // Has the first into.size bytes of an offered message sent straight into into.data.
  void fetch(const Rts &rts, Transfer &into);
  void confirm_withdrawal(const Rts &rts);

  // True if something happened. `reader` may be null.
  bool poll(const Reader *reader);

  // Whether nobody has polled since the last time this was asked. Needs no lock.
  bool is_neglected() {
    const std::uint32_t polls = polls_.load(std::memory_order_relaxed);
    return polls_seen_.exchange(polls, std::memory_order_relaxed) == polls;
  }
  // Polls as a stand-in, which does not count as attention.
  bool poll_for_others();

  // Whether bytes are on their way that only this side's polling moves. A waiter then stays awake.
  bool is_transferring() const { return !in_flight_.empty() || !open_links_.empty(); }
  // Before a sleep. True if whatever arrives next makes network_descriptor() readable.
  bool arm() { return false; }

  void add_traffic(Traffic &traffic) const;
  // Once the job has fallen silent.
  void close();

  ObjectLock lock;

private:
  // A send or a payload's receive that MPICH has not finished.
  struct InFlight {
    MPI_Request request;
    Transfer *transfers;
    std::unique_ptr<Frame> frame;
    Link *link;
  };
  struct Cts {
    Transfer *sender;
    std::uint64_t size;
    std::int64_t tag;
  };

  Link &find_link(int process, int channel, bool announce);
  void post_receive(Link &link, unsigned slot);
  void send_own(Link &link, PacketKind kind, const void *payload, std::size_t size);
  void flush(Link &link);
  void track(InFlight operation);
  void finish(InFlight &operation);
  bool flush_gathered();
  bool finish_in_flight();
  bool read_frames(const Reader *reader);
  void take_packet(Link &link, const Header &header, std::uint32_t mailbox,
                   const std::byte *payload, const Reader *reader);
  void send_payload(Link &link, const Cts &cts);
  void settle_credit(Link &link);

  const MPI_Comm comm_;
  const int index_;
  const MPIX_Stream stream_;
  const int tag_limit_;
  int next_payload_tag_ = max_vcis; // a frame's tag is its sender's VCI
  unsigned sends_since_poll_ = 0;
  Link *recent_ = nullptr;
  std::vector<std::unique_ptr<Link>> links_;
  std::unordered_map<std::int64_t, Link *> links_by_peer_;
  std::vector<Link *> open_links_;
  std::deque<InFlight> in_flight_;
  std::vector<std::unique_ptr<Frame>> spare_frames_;
  Traffic traffic_;

  alignas(cache_line) std::atomic<std::uint32_t> polls_ = 0;
  alignas(cache_line) std::atomic<std::uint32_t> polls_seen_ = 0;
};

struct FirstContact {
  int from_channel;
  int to_channel;
};

} // namespace weft
