// Reading and writing files.

#include "api/entry.h"
#include "host/status.h"
#include "io/file.h"

namespace weft::api {
namespace {

using io::File;
using io::Order;
using io::Pointer;
using enum io::Direction;

// MPICH's I/O layer takes a null status too.
void report_moved(std::size_t bytes, MPI_Status *status) {
  if (status != nullptr)
    set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, bytes);
}

void alone(MPI_File fh, const Order &order, MPI_Status *status) {
  report_moved(File::of(fh).move(order), status);
}

void together(MPI_File fh, const Order &order, MPI_Status *status) {
  report_moved(File::of(fh).move_together(order), status);
}

// A nonblocking collective waits for no other rank either.
void in_background(MPI_File fh, const Order &order, MPI_Request *request) {
  File &file = File::of(fh);
  MPI_Request &handle = required(request, "request");
  handle = file.start_moving(order);
}

} // namespace

void File_read(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status) {
  alone(fh, {Read, {Pointer::Individual}, buf, count, datatype}, status);
}

void File_iread(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                MPI_Request *request) {
  in_background(fh, {Read, {Pointer::Individual}, buf, count, datatype}, request);
}

void File_read_at(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Status *status) {
  alone(fh, {Read, {Pointer::Explicit, offset}, buf, count, datatype}, status);
}

void File_iread_at(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                   MPI_Datatype datatype, MPI_Request *request) {
  in_background(fh, {Read, {Pointer::Explicit, offset}, buf, count, datatype}, request);
}

void File_read_shared(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Status *status) {
  alone(fh, {Read, {Pointer::Shared}, buf, count, datatype}, status);
}

void File_iread_shared(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Request *request) {
  in_background(fh, {Read, {Pointer::Shared}, buf, count, datatype}, request);
}

void File_read_all(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Status *status) {
  together(fh, {Read, {Pointer::Individual}, buf, count, datatype}, status);
}

void File_iread_all(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Request *request) {
  in_background(fh, {Read, {Pointer::Individual}, buf, count, datatype}, request);
}

void File_read_all_begin(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype) {
  File::of(fh).begin_split({Read, {Pointer::Individual}, buf, count, datatype});
}

void File_read_all_end(MPI_File fh, void * /*buf*/, MPI_Status *status) {
  report_moved(File::of(fh).end_split(), status);
}

void File_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                      MPI_Datatype datatype, MPI_Status *status) {
  together(fh, {Read, {Pointer::Explicit, offset}, buf, count, datatype}, status);
}

void File_iread_at_all(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                       MPI_Datatype datatype, MPI_Request *request) {
  in_background(fh, {Read, {Pointer::Explicit, offset}, buf, count, datatype}, request);
}

void File_read_at_all_begin(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                            MPI_Datatype datatype) {
  File::of(fh).begin_split({Read, {Pointer::Explicit, offset}, buf, count, datatype});
}

void File_read_at_all_end(MPI_File fh, void * /*buf*/, MPI_Status *status) {
  report_moved(File::of(fh).end_split(), status);
}

void File_read_ordered(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Status *status) {
  together(fh, {Read, {Pointer::Ordered}, buf, count, datatype}, status);
}

void File_read_ordered_begin(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype) {
  File::of(fh).begin_split({Read, {Pointer::Ordered}, buf, count, datatype});
}

void File_read_ordered_end(MPI_File fh, void * /*buf*/, MPI_Status *status) {
  report_moved(File::of(fh).end_split(), status);
}

void File_write(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                MPI_Status *status) {
  alone(fh, {Write, {Pointer::Individual}, buf, count, datatype}, status);
}

void File_iwrite(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                 MPI_Request *request) {
  in_background(fh, {Write, {Pointer::Individual}, buf, count, datatype}, request);
}

void File_write_at(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                   MPI_Datatype datatype, MPI_Status *status) {
  alone(fh, {Write, {Pointer::Explicit, offset}, buf, count, datatype}, status);
}

void File_iwrite_at(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                    MPI_Datatype datatype, MPI_Request *request) {
  in_background(fh, {Write, {Pointer::Explicit, offset}, buf, count, datatype}, request);
}

void File_write_shared(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Status *status) {
  alone(fh, {Write, {Pointer::Shared}, buf, count, datatype}, status);
}

void File_iwrite_shared(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Request *request) {
  in_background(fh, {Write, {Pointer::Shared}, buf, count, datatype}, request);
}

void File_write_all(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Status *status) {
  together(fh, {Write, {Pointer::Individual}, buf, count, datatype}, status);
}

void File_iwrite_all(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Request *request) {
  in_background(fh, {Write, {Pointer::Individual}, buf, count, datatype}, request);
}

void File_write_all_begin(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype) {
  File::of(fh).begin_split({Write, {Pointer::Individual}, buf, count, datatype});
}

void File_write_all_end(MPI_File fh, const void * /*buf*/, MPI_Status *status) {
  report_moved(File::of(fh).end_split(), status);
}

void File_write_at_all(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                       MPI_Datatype datatype, MPI_Status *status) {
  together(fh, {Write, {Pointer::Explicit, offset}, buf, count, datatype}, status);
}

void File_iwrite_at_all(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                        MPI_Datatype datatype, MPI_Request *request) {
  in_background(fh, {Write, {Pointer::Explicit, offset}, buf, count, datatype}, request);
}

void File_write_at_all_begin(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                             MPI_Datatype datatype) {
  File::of(fh).begin_split({Write, {Pointer::Explicit, offset}, buf, count, datatype});
}

void File_write_at_all_end(MPI_File fh, const void * /*buf*/, MPI_Status *status) {
  report_moved(File::of(fh).end_split(), status);
}

void File_write_ordered(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Status *status) {
  together(fh, {Write, {Pointer::Ordered}, buf, count, datatype}, status);
}

void File_write_ordered_begin(MPI_File fh, const void *buf, MPI_Count count,
                              MPI_Datatype datatype) {
  File::of(fh).begin_split({Write, {Pointer::Ordered}, buf, count, datatype});
}

void File_write_ordered_end(MPI_File fh, const void * /*buf*/, MPI_Status *status) {
  report_moved(File::of(fh).end_split(), status);
}

} // namespace weft::api
