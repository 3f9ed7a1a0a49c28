#include "base/thread.h"

#include "base/error.h"
#include "base/machine.h"

#include <cerrno>
#include <csignal>
#include <link.h>
#include <span>

namespace weft {
namespace {

// glibc takes the program's thread-local data out of a thread's stack.
std::size_t thread_local_bytes() {
  std::size_t total = 0;
  const auto add_object = [](dl_phdr_info *object, std::size_t /*size*/, void *sum) {
    for (const auto &header : std::span(object->dlpi_phdr, object->dlpi_phnum))
      if (header.p_type == PT_TLS)
        *static_cast<std::size_t *>(sum) += header.p_memsz + header.p_align;
    return 0;
  };
  dl_iterate_phdr(add_object, &total);
  return total;
}

void *run_function(void *function) {
  (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()> *>(function)))();
  return nullptr;
}

} // namespace

std::optional<pthread_t> try_start_thread(const char *name, std::function<void()> run) {
  auto *const function = new std::function(std::move(run));
  pthread_attr_t attributes;
  std::size_t usual_stack = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &usual_stack);
  // Under `ulimit -s unlimited` the usual stack is 2 MiB, or all but taken by that data.
  const std::size_t stack = std::max<std::size_t>(usual_stack, 8 << 20) + thread_local_bytes();
  pthread_attr_setstacksize(&attributes, round_up(stack, page_size()));

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const int failure = pthread_create(&thread, &attributes, run_function, function);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (failure != 0) {
    delete function;
    errno = failure;
    return std::nullopt;
  }
  pthread_setname_np(thread, name);
  let_run_on_all_usable_cpus(thread);
  return thread;
}

pthread_t start_thread(const char *name, std::function<void()> run) {
  if (const std::optional<pthread_t> thread = try_start_thread(name, std::move(run)))
    return *thread;
  fatal("cannot start a thread: %s; check `ulimit -u` and `ulimit -v`", strerror(errno));
}

} // namespace weft
