#include "rma/completion.h"

namespace weft::rma {
namespace {

// The list runs through `next`.
void complete_list(OperationQueue *first, OperationQueue *OperationQueue::*next, Completion where,
                   const OperationQueue *except) {
  const auto for_each_busy = [&](auto visit) {
    for (OperationQueue *queue = first; queue != nullptr; queue = queue->*next)
      if (queue != except && queue->is_busy())
        visit(*queue);
  };
  // All are asked before any is waited for.
  if (where == Completion::AtTarget)
    for_each_busy([](OperationQueue &queue) { queue.ask_for_flush(); });
  for_each_busy([&](OperationQueue &queue) {
    queue.wait_for(where == Completion::AtTarget ? queue.last_reply() : queue.local_completion());
  });
}

} // namespace

void complete_queues(Window &window, int process, Completion where, const OperationQueue *except) {
  complete_list(window.newest_queue_to(process), &OperationQueue::older_to_process, where, except);
}

void complete_all_operations(Window &window, Completion where) {
  if (where == Completion::AtTarget)
    order_memory();
  complete_list(window.newest_queue(), &OperationQueue::older, where, nullptr);
}

OperationQueue &queue_behind_data(Window &window, const Target &target) {
  OperationQueue &queue = window.queue_to(target);
  complete_queues(window, target.process, Completion::AtTarget, &queue);
  queue.wait_for_large_blocks();
  return queue;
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
