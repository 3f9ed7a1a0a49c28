#include "net/channel.h"

#include "host/mpich.h"
#include "net/causality.h"
#include "shm/mailboxes.h"

namespace weft {
namespace {

// So many sends go out one by one before the rest of a burst is gathered.
constexpr unsigned burst_length = 8;
// A frame of gathered packets leaves at this size, so that the receiver works meanwhile.
constexpr std::size_t gathered_size = 2048;
constexpr unsigned frames_in_flight_limit = 8;
constexpr std::size_t spare_frame_limit = 16;
// An idle poll looks at no more unfinished operations than this.
constexpr std::size_t in_flight_per_poll = 32;

} // namespace

Channel::Link &Channel::find_link(int process, int channel, bool announce) {
  Link *&known = links_by_peer_[static_cast<std::int64_t>(process) * max_vcis + channel];
  if (known != nullptr)
    return *known;
  auto link = std::make_unique<Link>();
  link->process_ = process;
  link->channel_ = channel;
  link->receive_frames_ = std::make_unique_for_overwrite<Frame[]>(Link::depth);
  open_links_.reserve(2 * links_.size() + 1);
  known = links_.emplace_back(std::move(link)).get();
  for (unsigned slot = 0; slot < Link::depth; ++slot)
    post_receive(*known, slot);
  if (announce)
    send_control(process, ControlKind::FirstContact, FirstContact{index_, channel});
  return *known;
}

void Channel::post_receive(Link &link, unsigned slot) {
  check_transport(mpich.X_Stream_irecv(link.receive_frames_[slot].data(), Frame::capacity, MPI_BYTE,
                                       link.process_, link.channel_, comm_, link.channel_, index_,
                                       &link.receives_[slot]));
}

std::byte *Channel::append(Link &link, const Header &header, std::uint32_t mailbox) {
  if (link.open_frame_ != nullptr &&
      link.open_frame_->size() + Frame::space_for(header.size) > Frame::capacity)
    flush(link);
  if (link.open_frame_ == nullptr) {
    if (spare_frames_.empty())
      spare_frames_.push_back(std::make_unique_for_overwrite<Frame>());
    link.open_frame_ = std::move(spare_frames_.back());
    spare_frames_.pop_back();
    link.open_frame_->clear();
  }
  count_packet_on_vci(index_);
  return link.open_frame_->append(header, mailbox);
}

void Channel::send(Link &link, Transfer *sender, bool may_gather) {
  if (sender != nullptr)
    sender->next_in_frame = std::exchange(link.open_frame_senders_, sender);
  const bool in_burst =
      may_gather && ++sends_since_poll_ > burst_length && link.open_frame_->size() < gathered_size;
  if (!in_burst && link.frames_in_flight_ < frames_in_flight_limit)
    flush(link);
  else if (!std::exchange(link.listed_as_open_, true))
    open_links_.push_back(&link);
}

void Channel::send_own(Link &link, PacketKind kind, const void *payload, std::size_t size) {
  const Header header{{}, static_cast<std::uint16_t>(size), kind, 0, 0, 0};
  std::memcpy(append(link, header, 0), payload, size);
  send(link, nullptr, false);
}

void Channel::flush(Link &link) {
  frame_sent.has_happened();
  InFlight sending{MPI_REQUEST_NULL, std::exchange(link.open_frame_senders_, nullptr),
                   std::move(link.open_frame_), &link};
  check_transport(
      mpich.X_Stream_isend(sending.frame->data(), static_cast<int>(sending.frame->size()), MPI_BYTE,
                           link.process_, index_, comm_, index_, link.channel_, &sending.request));
  ++traffic_.sent;
  ++link.frames_in_flight_;
  track(std::move(sending));
}

void Channel::track(InFlight operation) {
  if (operation.request == MPI_REQUEST_NULL || mpich.X_Request_is_complete(operation.request) != 0)
    finish(operation);
  else
    in_flight_.push_back(std::move(operation));
}

void Channel::finish(InFlight &operation) {
  check_transport(mpich.Wait(&operation.request, MPI_STATUS_IGNORE));
  if (operation.frame != nullptr) {
    --operation.link->frames_in_flight_;
    if (spare_frames_.size() < spare_frame_limit)
      spare_frames_.push_back(std::move(operation.frame));
  }
  while (Transfer *transfer = operation.transfers) {
    operation.transfers = transfer->next_in_frame;
    transfer->on_done(*transfer, false);
  }
}

void Channel::fetch(const Rts &rts, Transfer &into) {
  Link &link = link_to(rts.process, static_cast<int>(rts.reply_to));
  const Cts cts{rts.sender, into.size, next_payload_tag_};
  next_payload_tag_ = next_payload_tag_ == tag_limit_ ? max_vcis : next_payload_tag_ + 1;
  // The sender starts while the receive is being posted.
  send_own(link, PacketKind::Cts, &cts, sizeof cts);
  into.next_in_frame = nullptr;
  InFlight receiving{MPI_REQUEST_NULL, &into, nullptr, nullptr};
  if (into.size != 0)
    check_transport(mpich.X_Stream_irecv_c(into.data, static_cast<MPI_Count>(into.size), MPI_BYTE,
                                           link.process_, static_cast<int>(cts.tag), comm_,
                                           link.channel_, index_, &receiving.request));
  track(std::move(receiving));
}

void Channel::send_payload(Link &link, const Cts &cts) {
  cts.sender->next_in_frame = nullptr;
  InFlight sending{MPI_REQUEST_NULL, cts.sender, nullptr, nullptr};
  if (cts.size != 0)
    check_transport(mpich.X_Stream_isend_c(cts.sender->data, static_cast<MPI_Count>(cts.size),
                                           MPI_BYTE, link.process_, static_cast<int>(cts.tag),
                                           comm_, index_, link.channel_, &sending.request));
  track(std::move(sending));
}

void Channel::confirm_withdrawal(const Rts &rts) {
  send_own(link_to(rts.process, static_cast<int>(rts.reply_to)), PacketKind::Cancelled, &rts,
           sizeof rts);
}

bool Channel::poll(const Reader *reader) {
  polls_.store(polls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  sends_since_poll_ = 0;
  bool worked = !open_links_.empty() && flush_gathered();
  for (const auto &link : links_)
    for (; link->frames_reposted_ != link->frames_read_; ++link->frames_reposted_) {
      const unsigned slot = link->frames_reposted_ % Link::depth;
      check_transport(mpich.Wait(&link->receives_[slot], MPI_STATUS_IGNORE));
      post_receive(*link, slot);
    }
  check_transport(mpich.X_Stream_progress(stream_));
  worked |= read_frames(reader);
  worked |= !in_flight_.empty() && finish_in_flight();
  count(Counter::lines_polled, links_.size());
  return worked;
}

bool Channel::poll_for_others() {
  const bool worked = poll(nullptr);
  polls_seen_.store(polls_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  return worked;
}

bool Channel::flush_gathered() {
  return std::erase_if(open_links_, [this](Link *link) {
           if (link->open_frame_ != nullptr && link->frames_in_flight_ < frames_in_flight_limit)
             flush(*link);
           link->listed_as_open_ = link->open_frame_ != nullptr;
           return !link->listed_as_open_;
         }) != 0;
}

bool Channel::finish_in_flight() {
  const std::size_t before = in_flight_.size();
  for (std::size_t left = std::min(before, in_flight_per_poll); left != 0; --left) {
    InFlight operation = std::move(in_flight_.front());
    in_flight_.pop_front();
    track(std::move(operation));
  }
  return in_flight_.size() < before;
}

bool Channel::read_frames(const Reader *reader) {
  const std::int64_t before = traffic_.received;
  for (const auto &link : links_)
    while (link->frames_read_ - link->frames_reposted_ != Link::depth &&
           mpich.X_Request_is_complete(link->receives_[link->frames_read_ % Link::depth]) != 0) {
      target_served.takes_effect();
      link->receive_frames_[link->frames_read_++ % Link::depth].for_each_packet(
          [&](const Header &header, std::uint32_t mailbox, const std::byte *payload) {
            take_packet(*link, header, mailbox, payload, reader);
          });
      ++traffic_.received;
      if (link->credit_withheld_ != 0 || link->credit_owed_ >= Link::full_credit / 4) [[unlikely]]
        settle_credit(*link);
    }
  return traffic_.received != before;
}

WEFT_INLINE void Channel::take_packet(Link &link, const Header &header, std::uint32_t mailbox,
                                      const std::byte *payload, const Reader *reader) {
  switch (header.kind) {
  case PacketKind::Cts:
    send_payload(link, load_as<Cts>(payload));
    return;
  case PacketKind::Cancelled: {
    Transfer &sender = *load_as<Rts>(payload).sender;
    sender.on_done(sender, true);
    return;
  }
  case PacketKind::Credit:
    link.credit_ += load_as<std::uint64_t>(payload);
    return;
  default:
    break;
  }
  const bool is_readers = reader != nullptr && mailbox == reader->mailbox;
  Inbox &inbox = is_readers ? *reader->inbox : inbox_of(mailbox);
  if (header.kind == PacketKind::Eager) {
    const bool congested = inbox.is_congested();
    (congested ? link.credit_withheld_ : link.credit_owed_) += Link::cost_of(header.size);
    if (congested)
      link.withheld_for_ = &inbox;
    // Only this kind is sure not to call back into the channel.
    if (is_readers && header.sequenced == 0 && inbox.is_drained()) {
      reader->take(reader->state, header, payload);
      return;
    }
  }
  inbox.push(header, payload);
}

// A sender without credit offers its messages, so its frames keep coming and bring this about.
void Channel::settle_credit(Link &link) {
  if (link.credit_withheld_ != 0 && !link.withheld_for_->is_congested())
    link.credit_owed_ += std::exchange(link.credit_withheld_, 0);
  if (link.credit_owed_ >= Link::full_credit / 4) {
    const std::uint64_t credit = std::exchange(link.credit_owed_, 0);
    send_own(link, PacketKind::Credit, &credit, sizeof credit);
  }
}

void Channel::add_traffic(Traffic &traffic) const {
  traffic.sent += traffic_.sent;
  traffic.received += traffic_.received;
  traffic.unfinished += static_cast<std::int64_t>(in_flight_.size() + open_links_.size());
}

void Channel::close() {
  for (const auto &link : links_)
    for (MPI_Request &receive : link->receives_) {
      if (mpich.X_Request_is_complete(receive) == 0)
        check_transport(mpich.Cancel(&receive));
      check_transport(mpich.Wait(&receive, MPI_STATUS_IGNORE));
    }
  recent_ = nullptr;
  links_by_peer_.clear();
  links_.clear();
}

} // namespace weft
