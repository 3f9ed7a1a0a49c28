// The order in which a window's lock is granted.
// RUN: %unitxx %s -o %t
// RUN: %t | FileCheck %s

#include "rma/lock_queue.h"

#include <cstdio>

struct Claim {
  bool exclusive;
  char name;
};

int main() {
  weft::rma::LockQueue<Claim> lock(2);
  // Capitals are exclusive, and a dot is a release.
  for (const char step : "aBcdeFg......H.") {
    if (step == '.') {
      std::printf("release:");
      for (const Claim &claim : lock.release())
        std::printf(" %c", claim.name);
      std::puts(";");
    } else if (step != '\0' && lock.try_acquire(step < 'a')) {
      std::printf("%c holds\n", step);
    } else if (step != '\0') {
      lock.enqueue({step < 'a', step});
      std::printf("%c waits\n", step);
    }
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
