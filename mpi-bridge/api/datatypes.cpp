// The datatype functions that concern thread ranks. The packed form is MPICH's.

#include "api/entry.h"
#include "base/process.h"
#include "host/mpich.h"

namespace weft::api {

int Type_free(MPI_Datatype *datatype) { return Datatype::free(datatype); }

void Pack(const void *inbuf, MPI_Count incount, MPI_Datatype datatype, void *outbuf,
          MPI_Count outsize, IntegerResult position, Comm & /*comm*/) {
  MPI_Count wide = position.get("position");
  check(mpich.Pack_c(inbuf, incount, datatype, outbuf, outsize, &wide, process.self));
  position.set(wide, "position");
}

void Unpack(const void *inbuf, MPI_Count insize, IntegerResult position, void *outbuf,
            MPI_Count outcount, MPI_Datatype datatype, Comm & /*comm*/) {
  MPI_Count wide = position.get("position");
  check(mpich.Unpack_c(inbuf, insize, &wide, outbuf, outcount, datatype, process.self));
  position.set(wide, "position");
}

void Pack_size(MPI_Count incount, MPI_Datatype datatype, Comm & /*comm*/, IntegerResult size) {
  MPI_Count wide = 0;
  check(mpich.Pack_size_c(incount, datatype, process.self, &wide));
  size.set(wide, "size");
}

} // namespace weft::api
