#include "stubs/inspection.h"

#include "early_strings.h"
#include "linkage.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <link.h>
#include <string_view>
#include <sys/auxv.h>
#include <unistd.h>

extern "C" {
[[gnu::weak]] void __asan_init();
[[gnu::weak]] void __lsan_init();
[[gnu::weak]] void __msan_init();
[[gnu::weak]] void __tsan_init();
}

namespace weft::ranks {
namespace {

using Start = void (*)();
using Names = std::initializer_list<std::string_view>;

// The names of the symbols and libraries that it defines or needs.
std::string_view dynamic_strings(const link_map &library) {
  return {dynamic_table<char>(library, DT_STRTAB), dynamic_value(library, DT_STRSZ)};
}

bool mentions(const link_map &library, Names names) {
  const std::string_view strings = dynamic_strings(library);
  return std::ranges::any_of(names, [&](std::string_view name) {
    return memmem(strings.data(), strings.size(), name.data(), name.size()) != nullptr;
  });
}

bool is_named(const link_map &library, Names prefixes) {
  const std::string_view name = file_name(library.l_name);
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

template <class Condition> bool any_library(Condition holds) {
  for (const link_map *library = _r_debug.r_map; library; library = library->l_next)
    if (holds(*library))
      return true;
  return false;
}

bool has_loaded(Names prefixes) {
  return any_library([&](const link_map &each) { return is_named(each, prefixes); });
}

// MPI's bindings and Weft's libraries refer to everything.
bool refers_to(Names names) {
  return any_library([&](const link_map &each) {
    return !is_named(each, {"libmpi.", "libmpich", "libmpicxx", "libmpifort", "libweft"}) &&
           mentions(each, names);
  });
}

Start sanitizer() {
  for (const Start start : {__asan_init, __lsan_init, __msan_init, __tsan_init})
    if (start)
      return start;
  return nullptr;
}

// CUDA's runtime is usually linked statically, and then opens the driver when it is first used.
bool may_use_gpu() {
  return has_loaded({"libcuda", "libamdhip", "libhsa-runtime", "libze_loader", "libsycl",
                     "libOpenCL", "libomptarget"}) ||
         (access("/dev/nvidiactl", F_OK) == 0 && refers_to({"dlvsym"}));
}

// What follows the program's name.
const char *trouble_with_program() {
  if (!starts_mpi())
    return "is not linked with MPI, so what it will load or run is unknown";
  if (_r_debug.r_map->l_addr == 0)
    return "is not position independent";
  if (sanitizer())
    return "has a sanitizer";
  if (mentions(*_r_debug.r_map, {"__monstartup"}))
    return "is profiled with -pg";
  if (has_loaded({"vgpreload"}))
    return "runs under valgrind";
  if (may_use_gpu())
    return "has a GPU's runtime";
  if (refers_to({"MPI_Comm_spawn", "MPI_Comm_connect", "MPI_Comm_accept", "MPI_Comm_join",
                 "mpi_comm_spawn", "mpi_comm_connect", "mpi_comm_accept", "mpi_comm_join"}))
    return "may start or connect to other jobs";
  // The library would run these for whichever rank polls it.
  if (refers_to({"MPIX_Async_start"}))
    return "gives the MPI library functions to poll";
  if (refers_to({"ompx_mpi_"}))
    return "uses the mpi clause or <ompx_mpi.h>";
  return nullptr;
}

} // namespace

std::size_t dynamic_value(const link_map &library, long tag) {
  for (const ElfW(Dyn) *entry = library.l_ld; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag)
      return entry->d_un.d_val;
  return 0;
}

void start_sanitizer() {
  if (const Start start = sanitizer())
    start();
}

bool starts_mpi() {
  return refers_to({"MPI_Init", "mpi_init", "_ZN3MPI4Init", "_ZN3MPI11Init_thread",
                    "MPI_Session_init", "mpi_session_init"});
}

bool is_python() { return mentions(*_r_debug.r_map, {"Py_BytesMain"}); }

bool is_recompiled() { return mentions(*_r_debug.r_map, {"libweft-ranks.so"}); }

bool opens_libraries() { return mentions(*_r_debug.r_map, {"dlopen"}); }

void require_mpich_abi() {
  if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") || has_loaded({"libmpi_abi.so"}))
    refuse("%s uses another MPI's ABI than MPICH's; use a build for MPICH", program_path());
}

const char *obstacle_to_sharing(const char *program) {
  const char *trouble = trouble_with_program();
  return trouble ? formatted("%s %s", file_name(program), trouble) : nullptr;
}

const char *program_path() {
  static char path[PATH_MAX];
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
    refuse("cannot find the program's own file, /proc/self/exe");
  if (getauxval(AT_BASE) == 0)
    refuse("start the program itself, not through %s", path);
  return path;
}

const char *weft_library_path() {
  Dl_info own;
  dladdr(reinterpret_cast<void *>(weft_library_path), &own);
  return own.dli_fname;
}

const char *weft_library_directory() {
  static char path[PATH_MAX];
  // The loader may have come by a link.
  if (!realpath(weft_library_path(), path))
    refuse("%s has gone", weft_library_path());
  *std::strrchr(path, '/') = '\0';
  return path;
}

} // namespace weft::ranks
