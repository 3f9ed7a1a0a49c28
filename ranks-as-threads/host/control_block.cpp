// The control block behind a thread pointer belongs to one C library, with its list of
// thread-local storage and its keys. So the host's libraries use them at the thread's home.

#include "host/control_block.h"

#include "host/rank.h"
#include "loader/linkage.h"

#include <array>
#include <memory>
#include <unwind.h>

struct TlsIndex {
  std::size_t module, offset;
};
extern "C" void *__tls_get_addr(const TlsIndex *);
extern "C" weft::ranks::FindFrame _Unwind_Find_FDE;

namespace weft::ranks {
namespace {

// From the thread pointer, for the libraries that the host started with. Zero for any other.
std::array<std::ptrdiff_t, 128> module_offsets;

template <class Call> auto at_home(const Call &call) {
  void *home = home_thread_pointer();
  if (home == thread_pointer())
    return call();
  decltype(call()) result;
  under_thread_pointer(home, [&] { result = call(); });
  return result;
}

struct Start {
  void *(*routine)(void *);
  void *argument;
};

void *run_thread(void *given) {
  const Start start = *std::unique_ptr<Start>(static_cast<Start *>(given));
  void *const home = thread_pointer();
  void *result = start.routine(start.argument);
  set_thread_pointer(home);
  return result;
}

} // namespace

void prepare_control_blocks(Host &host) {
  const auto note = [](dl_phdr_info *library, std::size_t, void *) {
    const std::ptrdiff_t offset =
        static_cast<char *>(library->dlpi_tls_data) - static_cast<char *>(thread_pointer());
    if (library->dlpi_tls_data && library->dlpi_tls_modid < module_offsets.size() &&
        static_cast<std::size_t>(-offset) <= origin->window_offset)
      module_offsets[library->dlpi_tls_modid] = offset;
    return 0;
  };
  dl_iterate_phdr(note, nullptr);
  // The unwinder fills its tables on first use, and a rank's exception may only pass through it.
  _Unwind_Backtrace([](_Unwind_Context *, void *) { return _URC_END_OF_STACK; }, nullptr);
  host.find_frame = WEFT_HIDDEN(_Unwind_Find_FDE);
}

} // namespace weft::ranks

using namespace weft::ranks;

// Some compilers call this with the stack unaligned.
WEFT_EXPORT __attribute__((force_align_arg_pointer)) void *__tls_get_addr(const TlsIndex *index) {
  if (index->module < module_offsets.size() && module_offsets[index->module] != 0)
    return static_cast<char *>(home_thread_pointer()) + module_offsets[index->module] +
           index->offset;
  return at_home([=] { return WEFT_HIDDEN(__tls_get_addr)(index); });
}

WEFT_EXPORT void *pthread_getspecific(pthread_key_t key) noexcept {
  return at_home([=] { return WEFT_HIDDEN(pthread_getspecific)(key); });
}

WEFT_EXPORT int pthread_setspecific(pthread_key_t key, const void *value) noexcept {
  return at_home([=] { return WEFT_HIDDEN(pthread_setspecific)(key, value); });
}

WEFT_EXPORT pthread_t pthread_self() noexcept {
  return reinterpret_cast<pthread_t>(home_thread_pointer());
}

WEFT_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*routine)(void *), void *argument) noexcept {
  auto *start = new Start{routine, argument};
  const int error =
      at_home([&] { return WEFT_HIDDEN(pthread_create)(thread, attributes, run_thread, start); });
  if (error != 0)
    delete start;
  return error;
}

// An exception from an error handler passes on into the rank's frames.
WEFT_EXPORT const void *_Unwind_Find_FDE(void *address, void *bases) {
  const void *found = WEFT_HIDDEN(_Unwind_Find_FDE)(address, bases);
  const Rank *rank = found || !origin ? nullptr : current_rank();
  return rank ? rank->program.load()->find_frame(address, bases) : found;
}
