// The order in which a window's lock is granted.
// RUN: %unitxx %s -o %t
// RUN: %t | FileCheck %s

#include "rma/window_lock.h"

#include <cstdio>
#include <map>
#include <string_view>

using weft::rma::WindowLock;

void weft::Backoff::give_way() {}

int main() {
  static WindowLock lock;
  std::map<char, WindowLock::Claim> waiting;
  // Capitals are exclusive, and a dot is a release.
  for (const char step : std::string_view("aBcdeFg......H.")) {
    if (step != '.') {
      const WindowLock::Claim claim = lock.claim(step < 'a', 2, step);
      std::printf("%c %s\n", step, lock.is_granted(claim) ? "holds" : "waits");
      if (!lock.is_granted(claim))
        waiting[step] = claim;
      continue;
    }
    const auto woken = lock.release().value_or(WindowLock::Waiters());
    std::printf("release:");
    std::erase_if(waiting, [&](const auto &entry) {
      const auto [name, claim] = entry;
      if (lock.is_granted(claim))
        std::printf(woken[name] ? " %c" : " %c sleeps on", name);
      return lock.is_granted(claim);
    });
    std::puts(";");
  }
}

// CHECK:      a holds
// CHECK-NEXT: B waits
// Two shared claims may overtake B, and no more.
// CHECK-NEXT: c holds
// CHECK-NEXT: d holds
// CHECK-NEXT: e waits
// CHECK-NEXT: F waits
// CHECK-NEXT: g waits
// CHECK-NEXT: release:;
// CHECK-NEXT: release:;
// CHECK-NEXT: release: B;
// CHECK-NEXT: release: e g;
// CHECK-NEXT: release:;
// CHECK-NEXT: release: F;
// CHECK-NEXT: H waits
// CHECK-NEXT: release: H;
