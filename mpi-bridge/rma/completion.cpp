#include "rma/completion.h"

namespace weft::rma {
namespace {

void complete(Link &link, Completion where) {
  link.wait_for(where == Completion::AtTarget ? link.confirm() : link.local_completion());
}

} // namespace

void complete_operations(Window &window, const Target &target, Completion where) {
  if (!target.is_mapped())
    complete(window.link_to(target), where);
  else if (where == Completion::AtTarget)
    order_memory();
}

void complete_all_operations(Window &window, Completion where) {
  if (where == Completion::AtTarget) {
    order_memory();
    // All are asked before any is waited for.
    for (Link *link = window.newest_link(); link != nullptr; link = link->older)
      link->confirm();
  }
  for (Link *link = window.newest_link(); link != nullptr; link = link->older)
    complete(*link, where);
}

void report_misses(Window &window) {
  if (window.flavor != MPI_WIN_FLAVOR_DYNAMIC)
    return;
  std::optional<Miss> found;
  for (Link *link = window.newest_link(); link != nullptr; link = link->older)
    if (const std::optional<Miss> miss = link->take_miss())
      found = miss;
  if (found)
    fail_miss(*found);
}

} // namespace weft::rma
