// MPI's matching rules: which posted receive a message meets, and which unexpected message a
// receive.
//
// Both sides are hashed on (context, source, tag). Receives with a wildcard stand in one list
// beside the table, and sequence numbers decide between the two. Unexpected messages are also
// linked in order of arrival, for wildcard receives. One thread at a time; the entries belong to
// the caller.
#pragma once

#include "base/counters.h"
#include "shm/packet.h"

#include <algorithm>
#include <memory>
#include <mpi.h>
#include <new>

namespace weft {

struct MatchEntry {
  Envelope envelope{};
  std::uint64_t order = 0; // of posting; or, of a message, its Serial::time
  // In a table, the oldest entry of each envelope stands in its bucket's chain.
  MatchEntry *next_envelope = nullptr;
  MatchEntry *younger = nullptr;  // with the same envelope
  MatchEntry *older = nullptr;    // the oldest points at the youngest
  MatchEntry *previous = nullptr; // in a MatchList
  MatchEntry *next = nullptr;
};

WEFT_INLINE bool matches(const Envelope &pattern, const Envelope &message) {
  return pattern.context == message.context &&
         (pattern.source == message.source || pattern.source == MPI_ANY_SOURCE) &&
         (pattern.tag == message.tag || pattern.tag == MPI_ANY_TAG);
}

// Entries in the order they were added.
class MatchList {
public:
  MatchEntry *first() const { return first_; }
  void append(MatchEntry &entry) {
    entry.previous = last_;
    entry.next = nullptr;
    (last_ != nullptr ? last_->next : first_) = &entry;
    last_ = &entry;
  }
  void remove(MatchEntry &entry) {
    (entry.previous != nullptr ? entry.previous->next : first_) = entry.next;
    (entry.next != nullptr ? entry.next->previous : last_) = entry.previous;
  }

private:
  MatchEntry *first_ = nullptr;
  MatchEntry *last_ = nullptr;
};

// A queue for each envelope. Adding never fails: without memory to grow, the chains get longer.
class MatchTable {
public:
  // The link that points at the oldest entry with this envelope, or the null link ending its chain.
  WEFT_INLINE MatchEntry **find(const Envelope &envelope, unsigned &searched) const {
    MatchEntry **link = &buckets_[margin + bucket_of(envelope)];
    for (; *link != nullptr; link = &(*link)->next_envelope) {
      ++searched;
      if ((*link)->envelope == envelope)
        break;
    }
    return link;
  }

  WEFT_INLINE MatchEntry *oldest(const Envelope &envelope) const {
    unsigned searched = 0;
    return *find(envelope, searched);
  }
  template <class Visit> void for_each(Visit visit) const {
    for (std::size_t bucket = 0; bucket < bucket_count(); ++bucket)
      for (MatchEntry *oldest = buckets_[margin + bucket]; oldest != nullptr;
           oldest = oldest->next_envelope)
        for (MatchEntry *entry = oldest; entry != nullptr; entry = entry->younger)
          visit(*entry);
  }

  WEFT_INLINE void add(MatchEntry &entry) {
    unsigned searched = 0;
    MatchEntry **link = find(entry.envelope, searched);
    entry.younger = nullptr;
    if (MatchEntry *oldest = *link) {
      entry.older = oldest->older;
      oldest->older = entry.older->younger = &entry;
      return;
    }
    entry.next_envelope = nullptr;
    *link = entry.older = &entry;
    if (++envelopes_ * 2 > bucket_count()) [[unlikely]]
      grow();
  }

  // `link` is from find() and not null.
  WEFT_INLINE MatchEntry &take_oldest(MatchEntry **link) {
    MatchEntry &oldest = **link;
    if (MatchEntry *heir = oldest.younger) {
      heir->next_envelope = oldest.next_envelope;
      heir->older = oldest.older;
      *link = heir;
    } else {
      *link = oldest.next_envelope;
      --envelopes_;
    }
    return oldest;
  }

  void remove(MatchEntry &entry) {
    unsigned searched = 0;
    MatchEntry **link = find(entry.envelope, searched);
    if (*link == &entry) {
      take_oldest(link);
      return;
    }
    entry.older->younger = entry.younger;
    (entry.younger != nullptr ? entry.younger : *link)->older = entry.older;
  }

private:
  using Buckets = std::unique_ptr<MatchEntry *[]>;
  // Unused ones at both ends keep what other threads read off the lines that this one writes.
  static constexpr std::size_t margin = cache_line / sizeof(void *);

  std::size_t bucket_count() const { return std::size_t{1} << bits_; }

  WEFT_INLINE std::size_t bucket_of(const Envelope &envelope) const {
    // Multiples of the golden ratio spread consecutive tags evenly.
    const std::uint64_t base = (envelope.context + static_cast<std::uint32_t>(envelope.source));
    const std::uint64_t mixed = (base ^ base >> 29) * 0xbf58476d1ce4e5b9;
    return (mixed + static_cast<std::uint32_t>(envelope.tag) * 0x9e3779b97f4a7c15) >> (64 - bits_);
  }

  WEFT_COLD void grow() {
    const std::size_t old_count = bucket_count();
    Buckets old(new (std::nothrow) MatchEntry *[4 * old_count + 2 * margin]());
    if (old == nullptr)
      return;
    old.swap(buckets_);
    bits_ += 2;
    for (std::size_t bucket = 0; bucket < old_count; ++bucket)
      while (MatchEntry *entry = old[margin + bucket]) {
        old[margin + bucket] = entry->next_envelope;
        MatchEntry *&chain = buckets_[margin + bucket_of(entry->envelope)];
        entry->next_envelope = chain;
        chain = entry;
      }
  }

  unsigned bits_ = 6;
  std::size_t envelopes_ = 0;
  Buckets buckets_ = std::make_unique<MatchEntry *[]>(bucket_count() + 2 * margin);
};

class Matcher {
public:
  // Patterns whose source and tag reach `lowest_hashed` are hashed, and wildcards are negative.
  explicit Matcher(int lowest_hashed = 0) : lowest_hashed_(lowest_hashed) {}

  WEFT_INLINE void post(MatchEntry &receive) {
    receive.order = ++posts_;
    ++posted_count_;
    if (is_listed(receive.envelope))
      listed_receives_.append(receive);
    else
      hashed_receives_.add(receive);
  }

  void withdraw_receive(MatchEntry &receive) {
    --posted_count_;
    if (is_listed(receive.envelope))
      listed_receives_.remove(receive);
    else
      hashed_receives_.remove(receive);
  }

  // Removes the earliest receive that matches, if there is one.
  WEFT_INLINE MatchEntry *take_receive(const Envelope &message) {
    Search search;
    MatchEntry **hashed = hashed_receives_.find(message, search.items);
    for (MatchEntry *listed = listed_receives_.first();
         listed != nullptr && (*hashed == nullptr || listed->order < (*hashed)->order);
         listed = listed->next) {
      ++search.items;
      if (matches(listed->envelope, message)) {
        withdraw_receive(*listed);
        return listed;
      }
    }
    if (*hashed == nullptr)
      return nullptr;
    --posted_count_;
    return &hashed_receives_.take_oldest(hashed);
  }

  WEFT_INLINE void add_unexpected(MatchEntry &message) {
    hashed_messages_.add(message);
    messages_.append(message);
  }

  // The earliest unexpected message that matches, or null. It stays in the queue.
  WEFT_INLINE MatchEntry *find_message(const Envelope &pattern) const {
    MatchEntry *message = messages_.first();
    if (message == nullptr)
      return nullptr;
    Search search;
    if (!is_listed(pattern))
      return *hashed_messages_.find(pattern, search.items);
    for (; message != nullptr; message = message->next) {
      ++search.items;
      if (matches(pattern, message->envelope))
        break;
    }
    return message;
  }

  WEFT_INLINE void remove_message(MatchEntry &message) {
    hashed_messages_.remove(message);
    messages_.remove(message);
  }

  // In no particular order.
  template <class Visit> void for_each_receive(Visit visit) const {
    if (posted_count_ == 0)
      return;
    hashed_receives_.for_each(visit);
    for (MatchEntry *listed = listed_receives_.first(); listed != nullptr; listed = listed->next)
      visit(*listed);
  }

  // The others follow through MatchEntry::next.
  MatchEntry *oldest_message() const { return messages_.first(); }
  std::size_t posted_count() const { return posted_count_; }

private:
  bool is_listed(const Envelope &pattern) const {
    static_assert(MPI_ANY_SOURCE < 0 && MPI_ANY_TAG < 0);
    return std::min(pattern.source, pattern.tag) < lowest_hashed_;
  }

  int lowest_hashed_;
  std::uint64_t posts_ = 0;
  std::size_t posted_count_ = 0;
  MatchTable hashed_receives_;
  MatchList listed_receives_;
  MatchTable hashed_messages_;
  MatchList messages_;
};

} // namespace weft
