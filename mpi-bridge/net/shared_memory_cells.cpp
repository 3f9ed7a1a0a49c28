#include "net/shared_memory_cells.h"

#include "host/mpich_settings.h"
#include "net/frame.h"
#include "net/launcher.h"

#include <cstdlib>
#include <string>

namespace weft {
namespace {

constexpr const char *cell_size_variable = "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE";
constexpr int large_cell = 16384;
constexpr int room_for_headers = 512;
static_assert(Frame::capacity + room_for_headers <= large_cell);

} // namespace

void ask_for_large_cells() { setenv(cell_size_variable, std::to_string(large_cell).c_str(), 0); }

bool may_split_messages() {
  if (number_in_environment("MPI_LOCALNRANKS") == 1)
    return false;
  // From this size on, MPICH copies straight between the processes, if the system lets it.
  const bool copies_long_messages =
      mpich_setting("MPIR_CVAR_CH4_CMA_ENABLE") != 0 &&
      mpich_setting("MPIR_CVAR_CH4_IPC_CMA_P2P_THRESHOLD") + room_for_headers <=
          mpich_setting(cell_size_variable);
  const bool uses_shared_memory = mpich_setting("MPIR_CVAR_NOLOCAL") == 0;
  return uses_shared_memory && !copies_long_messages;
}

} // namespace weft
