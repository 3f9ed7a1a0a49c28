#include "io/holes.h"

#include "base/process.h"
#include "shm/node.h"

namespace weft::io {
namespace {

// The word counts the fillings that have begun above this bit, and those under way below it.
constexpr std::uint64_t one_begun = 1 << 24;

std::atomic<std::uint64_t> &fillings() {
  const int keeper = shm::node_of(process.rank);
  return reinterpret_cast<shm::ProcessHeader *>(shm::resolve(keeper, shm::Heap::first_block))
      ->hole_fillings;
}

} // namespace

HoleFilling::HoleFilling() { fillings() += one_begun + 1; }

HoleFilling::~HoleFilling() { --fillings(); }

std::optional<std::uint64_t> HoleFilling::count() {
  if (!shm::node_is_whole_job())
    return std::nullopt;
  // Either a filler reads what the caller has just written, or the caller sees it begin.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const std::uint64_t word = fillings();
  return word % one_begun == 0 ? std::optional(word / one_begun) : std::nullopt;
}

} // namespace weft::io
