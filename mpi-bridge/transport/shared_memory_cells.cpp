#include "transport/shared_memory_cells.h"

#include "transport/frame.h"
#include "transport/launcher.h"

#include <cstdlib>
#include <mpi.h>
#include <string>

namespace weft {
namespace {

constexpr const char *cell_size_variable = "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE";
constexpr int large_cell = 16384;
constexpr int room_for_headers = 512;
static_assert(Frame::capacity + room_for_headers <= large_cell);

// 0 if MPICH has no such setting.
int mpich_setting(const char *name) {
  int index = 0;
  int count = 0;
  int value = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (PMPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
      PMPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    PMPI_T_cvar_read(handle, &value);
    PMPI_T_cvar_handle_free(&handle);
  }
  return value;
}

} // namespace

void ask_for_large_cells() { setenv(cell_size_variable, std::to_string(large_cell).c_str(), 0); }

bool may_split_messages() {
  int provided = 0;
  if (number_in_environment("MPI_LOCALNRANKS") == 1 ||
      PMPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided) != MPI_SUCCESS)
    return false;
  // From this size on, MPICH copies straight between the processes, if the system lets it.
  const bool copies_long_messages =
      mpich_setting("MPIR_CVAR_CH4_CMA_ENABLE") != 0 &&
      mpich_setting("MPIR_CVAR_CH4_IPC_CMA_P2P_THRESHOLD") + room_for_headers <=
          mpich_setting(cell_size_variable);
  const bool uses_shared_memory = mpich_setting("MPIR_CVAR_NOLOCAL") == 0;
  PMPI_T_finalize();
  return uses_shared_memory && !copies_long_messages;
}

} // namespace weft
