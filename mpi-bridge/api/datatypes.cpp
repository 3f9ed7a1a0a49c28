// The datatype functions that concern thread ranks. Packed data is the same as MPICH's.

#include "api/entry.h"
#include "datatype/external32.h"

namespace weft::api {
namespace {

// Moves `position` over some packed bytes, and returns where they lie.
std::byte *take_packed(MPI_Count bytes, const void *packed, const char *name, MPI_Count size,
                       IntegerResult position) {
  const MPI_Count at = position.get("position");
  if (size < 0)
    fail(MPI_ERR_ARG, "the size of %s is %lld, but must not be negative", name, size);
  if (bytes == 0)
    return nullptr;
  if (packed == nullptr)
    fail_null(name);
  if (at < 0)
    fail(MPI_ERR_ARG, "position %lld is negative", at);
  if (bytes > size - at)
    fail(MPI_ERR_TRUNCATE, "%lld bytes from position %lld on exceed the %lld bytes of %s", bytes,
         at, size, name);
  host::require_host_memory(offset_address(packed, at));
  position.set(at + bytes, "position");
  return offset_address(packed, at);
}

MPI_Count native_bytes(const Buffer &items) { return items.count * items.type->size; }

// MPICH takes any name for external32, which is the only representation that there is.
MPI_Count external_bytes(const char *datarep, const Buffer &items) {
  required(datarep, "datarep");
  return items.count * external32_size(items.type->definition());
}

} // namespace

int Type_free(MPI_Datatype *datatype) { return Datatype::free(datatype); }

void Pack(const void *inbuf, MPI_Count incount, MPI_Datatype datatype, void *outbuf,
          MPI_Count outsize, IntegerResult position, Comm & /*comm*/) {
  const Buffer items = Buffer::checked(inbuf, incount, datatype);
  items.pack(take_packed(native_bytes(items), outbuf, "outbuf", outsize, position));
}

void Unpack(const void *inbuf, MPI_Count insize, IntegerResult position, void *outbuf,
            MPI_Count outcount, MPI_Datatype datatype, Comm & /*comm*/) {
  const Buffer items = Buffer::checked(outbuf, outcount, datatype);
  items.unpack(take_packed(native_bytes(items), inbuf, "inbuf", insize, position), items.bytes());
}

void Pack_size(MPI_Count incount, MPI_Datatype datatype, Comm & /*comm*/, IntegerResult size) {
  size.set(static_cast<MPI_Count>(Buffer::without_address(incount, datatype).bytes()), "size");
}

void Pack_external(const char *datarep, const void *inbuf, MPI_Count incount, MPI_Datatype datatype,
                   void *outbuf, MPI_Count outsize, IntegerResult position) {
  const Buffer items = Buffer::checked(inbuf, incount, datatype);
  pack_external32(items,
                  take_packed(external_bytes(datarep, items), outbuf, "outbuf", outsize, position));
}

void Unpack_external(const char *datarep, const void *inbuf, MPI_Count insize,
                     IntegerResult position, void *outbuf, MPI_Count outcount,
                     MPI_Datatype datatype) {
  const Buffer items = Buffer::checked(outbuf, outcount, datatype);
  unpack_external32(take_packed(external_bytes(datarep, items), inbuf, "inbuf", insize, position),
                    items);
}

void Pack_external_size(const char *datarep, MPI_Count incount, MPI_Datatype datatype,
                        IntegerResult size) {
  size.set(external_bytes(datarep, Buffer::without_address(incount, datatype)), "size");
}

} // namespace weft::api
