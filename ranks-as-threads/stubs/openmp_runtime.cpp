#include "stubs/openmp_runtime.h"

#include "base/team_size.h"
#include "early_strings.h"
#include "linkage.h"
#include "stubs/inspection.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <link.h>
#include <pthread.h>
#include <span>
#include <string_view>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft::ranks {
namespace {

using Texts = std::initializer_list<std::string_view>;

bool is_substituted;
decltype(&pthread_setaffinity_np) set_affinity; // the C library's

bool starts_with_any(std::string_view name, Texts prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool is_openmp_runtime(const char *path) {
  return starts_with_any(file_name(path),
                         {"libgomp.", "libgomp-", "libomp.", "libomp-", "libiomp"});
}

// libomp defines these, but does nothing in them, or aborts for scans and conditional lastprivates.
bool is_only_a_stub(std::string_view name) {
  return name == "GOMP_target" || name == "GOMP_teams" || name == "GOMP_sections2_start" ||
         name == "GOMP_loop_start" || name == "GOMP_loop_ull_start" ||
         name == "GOMP_loop_ordered_start" || name == "GOMP_loop_ull_ordered_start" ||
         name == "GOMP_loop_doacross_start" || name == "GOMP_loop_ull_doacross_start";
}

class Imports {
public:
  explicit Imports(const link_map &library) : library_(library) {}

  // The first that would not reach the library at `fork`, or null.
  const char *missing_from(const void *fork) const {
    for (const std::span relocations : {table(DT_JMPREL, DT_PLTRELSZ), table(DT_RELA, DT_RELASZ)})
      for (const ElfW(Rela) & relocation : relocations)
        if (const std::size_t index = ELF64_R_SYM(relocation.r_info); is_missing(index, fork))
          return name_of(index);
    return nullptr;
  }

private:
  std::span<const ElfW(Rela)> table(int start, int size) const {
    return {dynamic_table<ElfW(Rela)>(library_, start),
            dynamic_value(library_, size) / sizeof(ElfW(Rela))};
  }

  const char *name_of(std::size_t index) const { return strings_ + symbols_[index].st_name; }

  const char *version_of(std::size_t index) const {
    const auto *versions = dynamic_table<ElfW(Versym)>(library_, DT_VERSYM);
    for (const auto *file = dynamic_table<ElfW(Verneed)>(library_, DT_VERNEED); file;
         file = after<ElfW(Verneed)>(file, file->vn_next))
      for (const auto *version = after<ElfW(Vernaux)>(file, file->vn_aux); version;
           version = after<ElfW(Vernaux)>(version, version->vna_next))
        if (version->vna_other == versions[index])
          return strings_ + version->vna_name;
    return nullptr;
  }

  bool is_missing(std::size_t index, const void *fork) const {
    const char *name = name_of(index);
    if (symbols_[index].st_shndx != SHN_UNDEF ||
        ELF64_ST_BIND(symbols_[index].st_info) == STB_WEAK ||
        !starts_with_any(name, {"GOMP_", "omp_", "__kmpc_", "kmp_", "kmpc_"}))
      return false;
    const char *version = version_of(index);
    const void *found = version ? dlvsym(RTLD_DEFAULT, name, version) : dlsym(RTLD_DEFAULT, name);
    Dl_info owner;
    if (!found || dladdr(found, &owner) == 0)
      return version != nullptr; // a name without a version may be the program's own
    return owner.dli_fbase == fork ? is_only_a_stub(name) : is_openmp_runtime(owner.dli_fname);
  }

  template <class T> static const T *after(const void *start, std::size_t bytes) {
    return bytes ? reinterpret_cast<const T *>(static_cast<const char *>(start) + bytes) : nullptr;
  }

  const link_map &library_;
  const char *strings_ = dynamic_table<char>(library_, DT_STRTAB);
  const ElfW(Sym) *symbols_ = dynamic_table<ElfW(Sym)>(library_, DT_SYMTAB);
};

// Null if it is not loaded.
const void *base_of_fork() {
  Dl_info fork;
  return dladdr(dlsym(RTLD_DEFAULT, "kmp_lending_register"), &fork) != 0 ? fork.dli_fbase : nullptr;
}

// Null if there is none.
const char *describe_missing_entry() {
  const void *fork = base_of_fork();
  if (!fork)
    return nullptr;
  for (const link_map *library = _r_debug.r_map; library; library = library->l_next)
    if (const char *entry =
            is_openmp_runtime(library->l_name) ? nullptr : Imports(*library).missing_from(fork))
      return formatted("%s needs %s, which Weft's OpenMP runtime does not provide",
                       file_name(*library->l_name ? library->l_name : program_path()), entry);
  return nullptr;
}

} // namespace

void check_openmp_runtime(char **arguments, char **environment) {
  set_affinity =
      reinterpret_cast<decltype(set_affinity)>(dlsym(RTLD_NEXT, "pthread_setaffinity_np"));
  constexpr const char *own_entry = "/weft/preload/../../libomp.so";
  char *const preloaded = value_in(environment, "LD_PRELOAD");
  char *const end = preloaded ? std::strstr(preloaded, own_entry) : nullptr;
  is_substituted = end != nullptr;
  const char *missing = is_substituted ? describe_missing_entry() : nullptr;
  if (!missing)
    return;
  if (const char *rank = value_in(environment, "PMI_RANK"); !rank || std::strcmp(rank, "0") == 0)
    dprintf(STDERR_FILENO, "weft: note: the job runs without WEFT_LEND, because %s\n", missing);
  const std::size_t others = std::string_view(preloaded, end).rfind(':');
  run(program_path(), arguments,
      changed(environment, {"WEFT_LEND=0", default_team_size_variable,
                            formatted("LD_PRELOAD=%.*s%s", static_cast<int>(others), preloaded,
                                      end + std::strlen(own_entry))}));
}

void check_openmp_runtime_again() {
  if (const char *missing = is_substituted ? describe_missing_entry() : nullptr)
    refuse("%s; run the job without WEFT_LEND", missing);
}

// A runtime that has been replaced is still loaded, and under OMP_PROC_BIND binds the thread that
// loads it. Weft's would take that one place for all that the rank has.
WEFT_EXPORT int pthread_setaffinity_np(pthread_t thread, std::size_t size,
                                       const cpu_set_t *cpus) noexcept {
  // Other threads must not wait for the loader, since a constructor may be waiting for them.
  if (Dl_info caller; is_substituted && syscall(SYS_gettid) == getpid() &&
                      dladdr(__builtin_return_address(0), &caller) != 0 &&
                      is_openmp_runtime(caller.dli_fname) && caller.dli_fbase != base_of_fork())
    return 0;
  return set_affinity(thread, size, cpus);
}

} // namespace weft::ranks
