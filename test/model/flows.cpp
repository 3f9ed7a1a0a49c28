// The threads of a rank number a flow's messages under locks that each keeps,
// and an ExclusiveSection takes those locks away. This runs the bridge's code.
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread
// RUN: relacy=$(%python %{source}/tools/fetch_source.py relacy)
// RUN: %{cxx} -std=c++20 -O1 -w -isystem "$relacy" -c %S/Inputs/checker.cpp -o %t.checker.o
// RUN: %unitxx -O1 -fsanitize=thread -ffunction-sections -fno-access-control -c %s -o %t.o
// RUN: %unitxx %t.o %t.checker.o -Wl,--gc-sections,--wrap=syscall -o %t
// RUN: %run %t

// It fails without the fence of the thread that takes a lock away.
// RUN: not %run %t unfenced | grep 'breaks this'

#include "Inputs/checker.h"

// The checker's threads all run on one of the system's.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
#define __builtin_thread_pointer() &identities[running_thread()]
static long identities[3];

// NOLINTBEGIN(bugprone-suspicious-include)
#include "base/locking.cpp"
#include "p2p/thread_endpoints.cpp"
// NOLINTEND(bugprone-suspicious-include)

using namespace weft;

// What that code calls beyond itself.
void Backoff::give_way() { ::give_way(); }
void weft::fail(int, const char *, ...) { std::abort(); }
void weft::fatal(const char *, ...) { std::abort(); }

constexpr unsigned threads = 3;
constexpr unsigned messages = 3; // from each

// No constructor runs; the model uses only parts that may start as zeros.
template <class T> struct Zeroed {
  T &operator*() { return *reinterpret_cast<T *>(bytes.data()); }

  alignas(T) std::array<std::byte, sizeof(T)> bytes;
};

static struct {
  Zeroed<Messenger> rank;
  std::array<Zeroed<Endpoint>, threads - 1> siblings;
  std::atomic<bool> is_shared;
  OutgoingFlow flow;
  std::array<std::uint8_t, threads> sent;
  std::array<std::uint8_t, threads * messages> uses; // by number
} shared;

// As Messenger::share() and make_thread_endpoint().
static Endpoint &begin(unsigned thread) {
  Endpoint &main = (*shared.rank).main;
  Endpoint &own = thread == 0 ? main : *shared.siblings[thread - 1];
  own.lock.keep();
  own.lock.share();
  if (thread == 0) {
    shared.is_shared.store(true, std::memory_order_release);
    return own;
  }
  while (!shared.is_shared.load(std::memory_order_acquire))
    give_way();
  const ObjectSection section(main.lock);
  own.next_sibling = main.next_sibling.load(std::memory_order_relaxed);
  main.next_sibling.store(&own, std::memory_order_release);
  return own;
}

static bool try_send(Endpoint &own, unsigned thread) {
  const ObjectSection section(own.lock);
  // The thread keeps its lock again from its next section on.
  own.lock.sections_until_kept_ = 0;
  if (!shared.flow.try_join(own))
    return false;
  require(++shared.uses[shared.flow.take_number()] == 1, "each number once");
  ++shared.sent[thread];
  return true;
}

// A Reshape tells the receiver how many messages to wait for.
static void count_for_reshape() {
  const ExclusiveSection section(*shared.rank);
  require(shared.flow.sent.load(std::memory_order_relaxed) ==
              0U + shared.sent[0] + shared.sent[1] + shared.sent[2],
          "a Reshape counts every message");
}

static void send_all(unsigned thread) {
  Endpoint &own = begin(thread);
  for (unsigned message = 0; message < messages; ++message) {
    while (!try_send(own, thread)) {
      const ExclusiveSection section(*shared.rank);
      shared.flow.share_with(own);
    }
    if (message == thread)
      count_for_reshape();
  }
}

int main(int argc, char **) {
  spin_limit = 0; // so that every wait gives way
  const Model model{"flow", &shared, sizeof shared, send_all};
  return check(model, argc > 1 ? Loads::WithoutFences : Loads::AsWritten) ? 0
                                                                          : 1;
}
