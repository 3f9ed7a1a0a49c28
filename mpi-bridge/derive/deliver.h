// An exchange in which no rank knows who has something for it.
#pragma once

#include "derive/swap.h"

#include <algorithm>

namespace weft {

// Collective. Takes each item to the rank in its field `recipient`, in any order. Each round covers
// one bit of the distance, so no rank talks to more than 2 log2(size) others.
template <class Item> std::vector<Item> deliver_to_recipients(Comm &comm, std::vector<Item> items) {
  const int tag = comm.next_derivation_tag();
  for (int step = 1; step < comm.size; step *= 2) {
    const auto leaving = std::ranges::partition(items, [&](const Item &each) {
      return ((each.recipient - comm.rank + comm.size) % comm.size & step) == 0;
    });
    const Partners partners =
        partners_in(comm, (comm.rank + step) % comm.size,
                    (comm.rank - step + comm.size) % comm.size, tag, Subcontext::Derivation);
    const std::vector<Item> arrived =
        swap_lists(partners, std::vector(leaving.begin(), leaving.end()));
    items.erase(leaving.begin(), leaving.end());
    items.insert(items.end(), arrived.begin(), arrived.end());
  }
  return items;
}

} // namespace weft
