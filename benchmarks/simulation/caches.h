// What the running core's accesses to memory cost. Each function returns at the moment at which the
// access is to be made, with the core's clock moved on to its end.
//
// A transfer takes a line to a core, for reading or for writing. A hand-over, in which one core
// stores and a spinning one sees it, is two transfers. The transfers of one line are served in
// turn: one at a time between dies, and one at a time within each die. A load or an atomic
// operation waits for its line. Stores and prefetches do not, and stores become visible in order.
//
// Caches never overflow, and links have no limit but that of each line, so this is a model of short
// messages.
#pragma once

#include <cstddef>

namespace simulation {

// `site` is the address of the code, for print_waits().
void load(const volatile void *address, std::size_t size, const void *site);
void store(const volatile void *address, std::size_t size, const void *site);
void read_modify_write(const volatile void *address, const void *site);
void prefetch_for_write(const void *address);
// Waits until the core's stores are visible.
void fence();
void pause();

// With the option `waits`, lists the places in the program that have waited longest for lines.
void print_waits();

} // namespace simulation
