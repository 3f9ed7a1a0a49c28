// RUN: %unitxx %s %{source}/mpi-bridge/base/{backoff,machine}.cpp \
// RUN:   -ffunction-sections -Wl,--gc-sections -o %t
// RUN: %run %t | FileCheck %s
// CHECK: all hold

#include "shm/shared_copy.h"

#include "expect.h"

#include <thread>
#include <vector>

using namespace weft;

static std::atomic<bool> is_paused, may_go_on;

static void pause_sender() {
  is_paused = true;
  while (!may_go_on)
    std::this_thread::yield();
}

static void receiver_waits_for_a_claimed_piece(bool sender_succeeds) {
  SharedCopy copy{};
  std::vector<int> copies(1000);
  const auto copier = [&](bool succeeds) {
    return [&copies, succeeds](std::size_t offset, std::size_t size) {
      for (std::size_t byte = offset; byte < offset + size; ++byte)
        ++copies.at(byte);
      return succeeds;
    };
  };
  is_paused = may_go_on = false;
  const SharedCopy::Ticket ticket = copy.begin(copies.size(), 7, true);
  const std::jthread sender([&] {
    copy.help(ticket, [&](std::size_t offset, std::size_t size) {
      pause_sender();
      return copier(sender_succeeds)(offset, size);
    });
  });
  while (!is_paused)
    std::this_thread::yield();
  const std::jthread releaser([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    may_go_on = true;
  });
  EXPECT(copy.finish(ticket, copier(true)) == sender_succeeds);
  EXPECT(std::ranges::count(copies, 1) == std::ssize(copies));
}

static void an_old_ticket_gets_nothing() {
  SharedCopy copy{};
  const auto succeed = [](std::size_t, std::size_t) { return true; };
  const SharedCopy::Ticket old = copy.begin(4096, 2, true);
  copy.finish(old, succeed);
  copy.begin(4096, 2, true);
  bool has_copied = false;
  copy.help(old, [&](std::size_t, std::size_t) { return has_copied = true; });
  EXPECT(!has_copied);
}

int main() {
  receiver_waits_for_a_claimed_piece(true);
  receiver_waits_for_a_claimed_piece(false);
  an_old_ticket_gets_nothing();
  puts("all hold");
}
