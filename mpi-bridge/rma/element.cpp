#include "rma/element.h"

#include "datatype/kernels.h"

namespace weft::rma {

void check_same_element(const Datatype &element, const Datatype &other, const char *role) {
  const Datatype &its = element_of(other);
  if (&its == &element || its.handle == MPI_PACKED)
    return;
  // Programs mix the likes of MPI_LONG and MPI_INT64_T, and no harm comes of it.
  const Kernel sum = element.operators[MPI_SUM].kernel;
  if (sum == nullptr || sum != its.operators[MPI_SUM].kernel)
    fail(MPI_ERR_TYPE, "the %s consists of %s, but the target of %s", role, its.name().c_str(),
         element.name().c_str());
}

void check_comparable(const Datatype &type) {
  if (!type.operators[MPI_BAND].defined && !type.operators[MPI_LAND].defined)
    fail(MPI_ERR_TYPE, "the datatype is %s, but must be an integer, a logical or MPI_BYTE",
         type.name().c_str());
}

} // namespace weft::rma
