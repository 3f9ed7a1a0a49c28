// Tables that map handles to Weft's objects.
#pragma once

#include "base/error.h"
#include "base/sparse_array.h"

#include <deque>
#include <mpi.h>
#include <mutex>

namespace weft {

WEFT_INLINE std::uint32_t handle_index(int handle, int null_handle) {
  return static_cast<std::uint32_t>(handle) - static_cast<std::uint32_t>(null_handle);
}

// Maps handles from `base` + 1 on to objects that it does not own. Any thread may call anything.
template <class T, int base, std::uint32_t capacity = 1U << 22> class HandleTable {
public:
  // Null for a handle that is not in use.
  WEFT_INLINE T *find(int handle) const { return objects_.get(handle_index(handle, base)); }

  // `plural` names the objects in the message at the limit.
  int add(T *object, const char *plural) {
    const std::lock_guard guard(mutex_);
    const bool reuse = !retired().empty() && (retired().size() > quarantine || next_ == capacity);
    if (!reuse && next_ == capacity)
      fail(MPI_ERR_OTHER, "too many %s; a process can have %u at once", plural, capacity - 1);
    const std::uint32_t index = reuse ? retired().front() : next_;
    objects_.set(index, object);
    if (reuse)
      retired().pop_front();
    else
      ++next_;
    return base + static_cast<int>(index);
  }

  void remove(int handle) {
    const std::lock_guard guard(mutex_);
    objects_.set(handle_index(handle, base), nullptr);
    retired().push_back(handle_index(handle, base));
  }

private:
  // Freed handles rest for a while, so that using one is reported.
  static constexpr std::size_t quarantine = 256;

  // Never destroyed: handles are still freed while the program exits.
  std::deque<std::uint32_t> &retired() {
    if (retired_ == nullptr)
      retired_ = new std::deque<std::uint32_t>;
    return *retired_;
  }

  SparseArray<T, capacity> objects_;
  std::mutex mutex_;
  std::deque<std::uint32_t> *retired_ = nullptr;
  std::uint32_t next_ = 1;
};

} // namespace weft
