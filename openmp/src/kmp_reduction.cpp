// Task reductions in teams whose tasks can be parked.
//
// libomp gives each thread one copy of a reduction's item. A task that blocks
// in `sum = sum + ask()` has read its copy and will write it, so no other task
// may use that copy meanwhile.
//
// Clang asks the runtime for a copy, and so each stack gets its own. GCC finds
// it by the thread number and combines the copies itself, so there is no way to
// add one. Instead a blocked task holds its thread's copies, and the thread's
// other tasks of that reduction wait.

#include "kmp_hooks_internal.h"
#include "kmp_reduction_item.h"
#include "kmp_task_fiber.h"

#include <search.h>
#include <utility>

namespace {

struct copy;

struct key {
  const void *address;
  copy *owner;
};

// The item's bytes follow it.
struct alignas(CACHE_LINE) copy {
  key by_stack, by_value;
  copy *next;

  void *value() { return this + 1; }
};

struct item {
  kmp_reduction_item described;
  kmp_section_length length;
  copy *copies;
  void *keys; // a tree, for tsearch
};

int compare_keys(const void *left, const void *right) {
  const void *one = static_cast<const key *>(left)->address;
  const void *other = static_cast<const key *>(right)->address;
  return (one > other) - (one < other);
}

copy *find(item &in, const void *address) {
  const key wanted = {address, nullptr};
  void *node = tfind(&wanted, &in.keys, compare_keys);
  return node ? (*static_cast<key **>(node))->owner : nullptr;
}

copy *add_copy(item &to, const void *stack) {
  auto *made =
      static_cast<copy *>(__kmp_allocate(sizeof(copy) + to.described.size));
  made->by_stack = {stack, made};
  made->by_value = {made->value(), made};
  made->next = std::exchange(to.copies, made);
  tsearch(&made->by_stack, &to.keys, compare_keys);
  tsearch(&made->by_value, &to.keys, compare_keys);
  return made;
}

// Calls `visit` with the word that names the holder of the thread's copies, for
// each of GCC's reductions that the task is in.
template <class Visit>
void for_each_holder(const kmp_info_t *thread, const kmp_taskdata_t *task,
                     Visit visit) {
  constexpr int end_of_copies = 6;
  for (kmp_taskgroup_t *group = task->td_taskgroup; group;
       group = group->parent)
    if (group->gomp_data)
      // NOLINTNEXTLINE(performance-no-int-to-ptr): GCC's layout
      visit(reinterpret_cast<const kmp_taskdata_t **>(
          group->gomp_data[end_of_copies])[thread->th.th_info.ds.ds_tid]);
}

} // namespace

struct kmp_reduction {
  kmp_bootstrap_lock_t lock;
  const kmp_info_t *owner; // the thread that has begun it
  int count;

  item *items() { return reinterpret_cast<item *>(this + 1); }
};

void *__kmp_reduction_begin(kmp_info_t *thread, int count, void *items) {
  auto *reduction = static_cast<kmp_reduction *>(
      __kmp_allocate(sizeof(kmp_reduction) + count * sizeof(item)));
  __kmp_init_bootstrap_lock(&reduction->lock);
  reduction->owner = thread;
  reduction->count = count;
  for (int index = 0; index < count; ++index)
    reduction->items()[index].described =
        static_cast<kmp_reduction_item *>(items)[index];
  kmp_taskgroup_t *group = thread->th.th_current_task->td_taskgroup;
  group->own_copies = reduction;
  return group;
}

void *__kmp_reduction_copy(kmp_info_t *thread, void *innermost, void *address) {
  const void *stack = thread->th.th_hooks.own_seat->running;
  if (!stack)
    stack = thread;
  for (auto *group = innermost ? static_cast<kmp_taskgroup_t *>(innermost)
                               : thread->th.th_current_task->td_taskgroup;
       group; group = group->parent) {
    kmp_reduction *reduction = group->own_copies;
    for (int index = 0; reduction && index < reduction->count; ++index) {
      item &each = reduction->items()[index];
      const kmp_reduction_item &described = each.described;
      __kmp_acquire_bootstrap_lock(&reduction->lock);
      // A task may know the item only by the copy of the task that made it.
      bool is_meant = address == described.shared || find(each, address);
      copy *known = is_meant ? find(each, stack) : nullptr;
      copy *made = is_meant && !known ? add_copy(each, stack) : nullptr;
      bool is_first = made && !made->next;
      __kmp_release_bootstrap_lock(&reduction->lock);
      if (is_meant && described.has_variable_length())
        each.length.note_task(described, reduction, is_first,
                              thread == reduction->owner);
      if (made && described.initialize)
        described.initialize(made->value(), described.source());
      if (is_meant)
        return (known ? known : made)->value();
    }
  }
  return nullptr;
}

void __kmp_reduction_end(kmp_taskdata_t *task) {
  const kmp_taskgroup_t *outer = task->td_taskgroup->parent;
  while (outer && !outer->gomp_data)
    outer = outer->parent;
  if (!outer)
    task->td_hooks.uses_thread_copies = false;

  kmp_reduction *reduction = task->td_taskgroup->own_copies;
  if (!reduction)
    return;
  if (__tsan_acquire)
    __tsan_acquire(task->td_taskgroup);
  for (int index = 0; index < reduction->count; ++index) {
    item &each = reduction->items()[index];
    tdestroy(each.keys, [](void *) {});
    const size_t assumed =
        each.copies ? each.length.assumed(each.described, __kmp_get_thread() ==
                                                              reduction->owner)
                    : 0;
    while (copy *next = each.copies) {
      each.copies = next->next;
      each.described.combine_with(next->value(), assumed);
      if (each.described.destroy)
        each.described.destroy(next->value());
      __kmp_free(next);
    }
  }
  __kmp_free(reduction);
}

bool __kmp_reduction_uses_thread_copies(const kmp_taskdata_t *task) {
  // An undeferred task runs in the middle of its parent's code.
  while (!task->td_hooks.uses_thread_copies &&
         task->td_flags.tasktype == TASK_EXPLICIT && task->td_flags.task_serial)
    task = task->td_parent;
  return task->td_hooks.uses_thread_copies;
}

bool __kmp_reduction_must_wait(const kmp_info_t *thread,
                               const kmp_taskdata_t *task) {
  bool is_held = false;
  if (__kmp_reduction_uses_thread_copies(task))
    for_each_holder(thread, task, [&](const kmp_taskdata_t *holder) {
      is_held |= holder && holder != task;
    });
  return is_held;
}

void __kmp_reduction_hold(const kmp_info_t *thread, bool holds) {
  const kmp_taskdata_t *task = thread->th.th_current_task;
  for_each_holder(thread, task, [&](const kmp_taskdata_t *&holder) {
    holder = holds ? task : nullptr;
  });
}
