#include "rma/completion.h"

namespace weft::rma {

void complete_queue(OperationQueue &queue, Completion where) {
  queue.wait_for(where == Completion::AtTarget ? queue.flush() : queue.local_completion());
}

void complete_all_operations(Window &window, Completion where) {
  if (where == Completion::AtTarget) {
    order_memory();
    // All are asked before any is waited for.
    for (OperationQueue *queue = window.newest_queue(); queue != nullptr; queue = queue->older)
      queue->flush();
  }
  for (OperationQueue *queue = window.newest_queue(); queue != nullptr; queue = queue->older)
    complete_queue(*queue, where);
}

void report_range_errors_of_queues(Window &window) {
  std::optional<RangeError> found;
  for (OperationQueue *queue = window.newest_queue(); queue != nullptr; queue = queue->older)
    if (const std::optional<RangeError> range_error = queue->take_range_error())
      found = range_error;
  if (found)
    fail_unattached(*found);
}

} // namespace weft::rma
