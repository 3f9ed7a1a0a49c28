#include "shm/mailbox.h"

#include "base/machine.h"
#include "shm/alarm.h"

#include <new>

namespace weft {
namespace {

// In one piece, since the bytes are at hand.
bool try_push_whole(Ring &ring, const Header &header, std::span<const std::byte> serial,
                    std::span<const std::byte> message) {
  const auto size = static_cast<std::uint32_t>(message.size());
  const auto fill = [&](std::byte *to, std::size_t, std::size_t) {
    std::memcpy(to, message.data(), size);
  };
  return ring.try_push_pipelined(header, size, {size, size}, fill, serial);
}

} // namespace

void Mailbox::push_pipelined(Header header, const std::byte *serial,
                             std::span<const std::byte> message) {
  WEFT_ASSERT(message.size() <= Ring::arena_size / 2); // or it might never fit
  const std::span prefix(serial, serial_size(header));
  header.size = static_cast<std::uint16_t>(prefix.size() + sizeof(Pipeline));
  if (write([&](Ring &ring) { return try_push_whole(ring, header, prefix, message); }))
    return;
  Waiting packet{header, {prefix.begin(), prefix.end()}};
  packet.payload.insert(packet.payload.end(), message.begin(), message.end());
  add_to_backlog(std::move(packet));
}

void Mailbox::push_to_backlog(const Header &header, const void *payload) {
  // A reader that is at work makes room sooner than the backlog would take.
  for (int spins = 0; spins < 8 && !has_backlog(); ++spins)
    if (spin_briefly([&] {
          cpu_relax();
          return try_push(header, payload);
        }))
      return;
  // A writer that only sends must not leave its backlog to others.
  if (flush_backlog() && try_push(header, payload))
    return;
  WEFT_PAUSE_POINT("mailbox.before_backlog");
  const auto *bytes = static_cast<const std::byte *>(payload);
  add_to_backlog({header, {bytes, bytes + header.size}});
}

void Mailbox::add_to_backlog(Waiting packet) {
  bool is_news = false;
  {
    const std::lock_guard guard(backlog_mutex_);
    count(Counter::locks_taken);
    if (backlog_ == nullptr)
      backlog_ = std::make_unique<std::deque<Waiting>>();
    backlog_bytes_ += backlog_->emplace_back(std::move(packet)).cost();
    if (backlog_bytes_ > storage_limit)
      backlog_is_long_.store(true, std::memory_order_relaxed);
    has_backlog_.store(true);
    is_news = !is_own_ && !std::exchange(is_listed_, true);
  }
  has_added_to_backlog_ |= !is_own_;
  if (is_news) {
    enlist();
    shm::wake_progress_thread();
  }
  doorbell_.ring();
}

void Mailbox::begin_watch() {
  ring_->wants_watch().store(true);
  shm::wake_progress_thread(owner_, shm::Pace::Slow);
}

void Mailbox::enlist() {
  next_listed_ = backlogs_for_neighbours_.load();
  while (!backlogs_for_neighbours_.compare_exchange_weak(next_listed_, this)) {
  }
}

bool Mailbox::try_push_waiting(const Waiting &packet) {
  const std::span payload(packet.payload);
  if (packet.header.kind == PacketKind::Pipelined) {
    const std::size_t prefix = serial_size(packet.header);
    return try_push_whole(*ring_, packet.header, payload.first(prefix), payload.subspan(prefix));
  }
  return ring_->try_push(packet.header, [&](std::byte *to) {
    copy_to_peer(to, payload.data(), payload.size(), this);
  });
}

bool Mailbox::flush_backlog() {
  const std::unique_lock guard(backlog_mutex_, std::try_to_lock);
  if (!guard || !has_backlog())
    return false;
  const std::size_t before = backlog_->size();
  for (; !backlog_->empty(); backlog_->pop_front()) {
    const Waiting &oldest = backlog_->front();
    if (!try_push_waiting(oldest))
      break;
    backlog_bytes_ -= oldest.cost();
    if (oldest.header.kind == PacketKind::Rts)
      ask_for_watch();
  }
  if (backlog_->size() == before)
    return false;
  if (backlog_bytes_ < storage_limit / 2 && backlog_is_long_.load(std::memory_order_relaxed))
    backlog_is_long_.store(false, std::memory_order_relaxed);
  if (backlog_->empty())
    has_backlog_.store(false, std::memory_order_release);
  doorbell_.ring();
  return true;
}

bool Mailbox::flush_backlogs() {
  bool moved = false;
  bool some_wait = false;
  for (Mailbox *next = backlogs_for_neighbours_.exchange(nullptr); next != nullptr;) {
    Mailbox &mailbox = *std::exchange(next, next->next_listed_);
    moved |= mailbox.flush_backlog();
    const std::lock_guard guard(mailbox.backlog_mutex_);
    mailbox.is_listed_ = mailbox.has_backlog();
    if (mailbox.is_listed_)
      mailbox.enlist();
    some_wait |= mailbox.is_listed_;
  }
  // The progress thread may have gone to sleep while the stack of backlogs was empty.
  if (some_wait)
    shm::wake_progress_thread();
  return moved;
}

namespace shm {
namespace {

using RingOffsets = std::array<std::atomic<Offset>, max_team_size>;

constinit std::mutex directory_mutex;

std::atomic<Offset> &directory_entry(HeapView &heap, std::uint32_t mailbox) {
  const auto &header = *reinterpret_cast<ProcessHeader *>(heap.resolve(Heap::first_block));
  const Offset block = header.directory[mailbox / max_team_size].load();
  WEFT_ASSERT(block != 0);
  return (*reinterpret_cast<RingOffsets *>(heap.resolve(block)))[mailbox % max_team_size];
}

// Rings beyond those of the ranks that can run at once would only use up the heap.
std::uint32_t annex_size_for(std::uint32_t mailbox) {
  static constinit std::atomic<int> annexes = 0;
  return is_service(mailbox) || ++annexes > 2 * usable_cpu_count() ? 0 : 3 * Ring::arena_size;
}

} // namespace

Mailbox &connect(int owner, std::uint32_t mailbox) {
  Neighbour &neighbour = *neighbours[owner];
  const std::lock_guard guard(directory_mutex);
  if (neighbour.mailboxes.load() == nullptr) {
    // It is large and mostly empty, and calloc might clear all of its pages.
    void *const pages = mmap(nullptr, sizeof(MailboxTable), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
      throw std::bad_alloc();
    neighbour.mailboxes.store(static_cast<MailboxTable *>(pages), std::memory_order_release);
  }
  MailboxTable &table = *neighbour.mailboxes.load();
  if (table.get(mailbox) == nullptr) {
    const Offset ring = directory_entry(neighbour.heap, mailbox).load();
    WEFT_ASSERT(ring != 0);
    table.set(mailbox, new Mailbox(*reinterpret_cast<Ring *>(neighbour.heap.resolve(ring)), owner));
  }
  return *table.get(mailbox);
}

Ring &make_ring(std::uint32_t mailbox) {
  Heap &heap = own_heap();
  const std::uint32_t annex = annex_size_for(mailbox);
  const Offset offset = heap.allocate(sizeof(Ring) + annex);
  Ring &ring = *reinterpret_cast<Ring *>(heap.resolve(offset));
  ring.set_annex(annex);
  if (process.size > 1) {
    const std::lock_guard guard(directory_mutex);
    if (std::atomic<Offset> &block = own_header().directory[mailbox / max_team_size]; block == 0)
      block = heap.allocate(sizeof(RingOffsets));
    directory_entry(heap, mailbox) = offset;
  }
  return ring;
}

} // namespace shm
} // namespace weft
