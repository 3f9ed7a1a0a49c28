#include "net/vci_reservation.h"

#include "net/launcher.h"
#include "net/shared_memory_cells.h"
#include "net/ucx_start.h"
#include "net/vci_plan.h"

namespace weft {
namespace {

constexpr const char *reserve_variable = "MPIR_CVAR_CH4_RESERVE_VCIS";

} // namespace

// The program may reserve some for streams of its own.
VciReservation::VciReservation()
    : count_(agree_on_vci_count()),
      variable_(reserve_variable,
                std::to_string(number_in_environment(reserve_variable) + count_)) {
  skips_ucx_flush = count_ != 0;
  if (count_ > 1)
    ask_for_large_cells();
}

VciReservation::~VciReservation() { skips_ucx_flush = false; }

} // namespace weft
