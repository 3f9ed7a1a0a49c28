#include "net/framer.h"

#include "base/causality.h"
#include "base/copy.h"

namespace weft::net {
namespace {

// So many sends go out one by one before the rest of a burst is gathered.
constexpr unsigned burst_length = 8;
constexpr std::size_t open_frame_limit = 16;
constexpr std::size_t spare_frame_limit = 4;

} // namespace

void SendFrame::complete() {
  framer->note_finished();
  framer->recycle(this);
}

void Framer::open() {
  transport_ = owner_.backend().open(self.channel, sink_);
  limits_ = &owner_.backend().limits;
  watch.start(transport_->descriptor());
}

std::byte *Framer::append(Connection &connection, const Header &header) {
  std::unique_ptr<SendFrame> &open = connection.open_frame;
  if (open != nullptr && !open->frame.has_room_for(header.size))
    flush(connection);
  if (open == nullptr) {
    if (spare_frames_.empty()) {
      open = std::make_unique_for_overwrite<SendFrame>();
      open->framer = this;
    } else {
      open = std::move(spare_frames_.back());
      spare_frames_.pop_back();
    }
  }
  return open->frame.append(header);
}

std::byte *Framer::append(Connection &connection, const Outgoing &outgoing, PacketKind kind,
                          std::size_t size) {
  Header header = outgoing.header;
  const std::size_t prefix = serial_size(header);
  header.kind = kind;
  header.size = static_cast<std::uint16_t>(prefix + size);
  std::byte *payload = append(connection, header);
  copy_bytes(payload, &outgoing.serial, prefix);
  return payload + prefix;
}

void Framer::submit(Connection &connection, bool may_gather) {
  if (is_batching_ || (may_gather && ++sends_in_burst_ > burst_length))
    gather(connection);
  else
    flush(connection);
}

void Framer::send_in_order(Connection &connection, Header header, ByteSpan head, ByteSpan body,
                           bool may_gather) {
  header.size = static_cast<std::uint16_t>(head.size() + body.size());
  const bool leaves = connection.is_clear();
  std::byte *payload = nullptr;
  if (leaves) [[likely]] {
    payload = append(connection, header);
  } else {
    payload = connection.defer({header}).own_payload.emplace(header.size).data();
  }
  copy_bytes(payload, head.data(), head.size());
  copy_bytes(payload + head.size(), body.data(), body.size());
  if (leaves && may_gather)
    gather(connection);
  else if (leaves)
    submit(connection, false);
}

void Framer::gather(Connection &connection) {
  if (connection.is_gathering)
    return;
  if (gathering_.size() == open_frame_limit)
    flush_open_frames();
  gathering_.push_back(&connection);
  connection.is_gathering = true;
  // A batch flushes its frames itself.
  if (!is_batching_) {
    watch.set_transferring(true);
    watch.use_clock();
  }
}

void Framer::flush(Connection &connection, ByteSpan attachment) {
  told_other_process.has_happened();
  SendFrame *sending = connection.open_frame.release();
  sending->process = connection.remote.process;
  connection.may_receive.announced = connection.may_receive.limit;
  const ByteSpan bytes = sending->frame.seal(
      {self.process, self.channel, connection.frames_sent++, 0, connection.may_receive.limit});
  ++frames_sent_;
  if (transport_->send_frame(connection.handle, bytes, attachment, *sending))
    recycle(sending);
  else
    note_pending();
}

bool Framer::flush_open_frames() {
  if (gathering_.empty())
    return false;
  for (Connection *connection : gathering_) {
    connection->is_gathering = false;
    if (connection->open_frame != nullptr)
      flush(*connection);
  }
  gathering_.clear();
  return true;
}

void Framer::recycle(SendFrame *sent) {
  std::unique_ptr<SendFrame> frame(sent);
  while (Transfer *transfer = frame->senders) {
    frame->senders = transfer->next_in_frame;
    transfer->on_done(*transfer, false);
  }
  frame->frame.clear();
  if (spare_frames_.size() < spare_frame_limit)
    spare_frames_.push_back(std::move(frame));
}

void Framer::note_pending() {
  ++pending_;
  // Also in a poll: the channel may still be armed, and the poll may be its rank's last.
  watch.use_clock();
  if (!is_batching_)
    watch.set_transferring(true);
}

void Framer::add_message_counts(MessageCounts &counts) const {
  counts.sent += frames_sent_;
  counts.unfinished += pending_ + std::ssize(gathering_);
}

} // namespace weft::net
