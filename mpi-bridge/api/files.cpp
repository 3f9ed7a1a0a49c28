// Opening and closing files, and what a file tells about itself.

#include "api/entry.h"
#include "comm/error_handler.h"
#include "comm/group_handle.h"
#include "comm/memory_kinds.h"
#include "host/info.h"
#include "io/defaults.h"
#include "io/file.h"

#include <climits>

namespace weft::api {

using io::File;

namespace {

template <class Function>
io::UserConversions::Convert conversion(Function *function, void *state, MPI_Count most_elements) {
  if (function == nullptr)
    return nullptr;
  return [=](void *memory, MPI_Datatype type, MPI_Count elements, void *stored) {
    if (elements > most_elements)
      fail(MPI_ERR_CONVERSION, "%lld elements need MPI_Register_datarep_c", elements + 0LL);
    return function(memory, type, elements, stored, 0, state);
  };
}

template <class Function>
int register_datarep(const char *datarep, Function *read, Function *write,
                     MPI_Datarep_extent_function *extent, void *state, MPI_Count most_elements) {
  const std::string name = &required(datarep, "datarep");
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING)
    fail(MPI_ERR_ARG, "the name has %zu characters, but needs 1 to %d", name.size(),
         MPI_MAX_DATAREP_STRING - 1);
  if (extent == nullptr)
    fail_null("the extent function");
  io::register_representation(
      name, {conversion(read, state, most_elements), conversion(write, state, most_elements),
             [=](MPI_Datatype type, MPI_Aint *result) { return extent(type, result, state); }});
  // The library's own files have no conversions, so it takes only what needs none.
  return current_rank() == nullptr && read == nullptr && write == nullptr ? pass_to_host
                                                                          : MPI_SUCCESS;
}

MPI_Errhandler handler_of(MPI_File fh) {
  return fh == MPI_FILE_NULL ? io::default_file_handler() : File::of(fh).error_handler.load();
}

} // namespace

void File_open(Comm &comm, const char *filename, int amode, MPI_Info info, MPI_File *fh) {
  if (fh != nullptr)
    *fh = MPI_FILE_NULL;
  const File &file = File::open(comm, filename, amode, info, fh);
  required(fh, "fh") = file_handle(file.number);
}

void File_close(MPI_File *fh) {
  File &file = File::of(required(fh, "fh"));
  const ErrorScope scope{file.error_handler, file_numbers};
  try {
    *fh = MPI_FILE_NULL;
    File::close(file);
  } catch (const Error &error) {
    throw HandledError(invoke_handler(scope, current_call, error));
  }
}

void File_delete(const char *filename, MPI_Info /*info*/) {
  io::remove_file(&required(filename, "filename"));
}

void File_set_size(MPI_File fh, MPI_Offset size) { File::of(fh).set_size(size, false); }

void File_preallocate(MPI_File fh, MPI_Offset size) { File::of(fh).set_size(size, true); }

void File_get_size(MPI_File fh, MPI_Offset *size) {
  required(size, "size") = File::of(fh).setting().storage->size();
}

void File_sync(MPI_File fh) { File::of(fh).sync(); }

void File_get_group(MPI_File fh, MPI_Group *group) {
  MPI_Group &handle = required(group, "group");
  handle = publish_group(File::of(fh).comm->group);
}

void File_get_amode(MPI_File fh, int *amode) { required(amode, "amode") = File::of(fh).mode; }

void File_set_info(MPI_File fh, MPI_Info info) { File::of(fh).set_hints(info); }

void File_get_info(MPI_File fh, MPI_Info *info_used) {
  const File &file = File::of(fh);
  MPI_Info &info = required(info_used, "info_used");
  info = file.setting().hints.to_info(file.name);
  set_info_value(info, memory_kinds_key, memory_kinds_of(*file.comm));
}

void File_set_atomicity(MPI_File fh, int flag) { File::of(fh).set_atomic(flag != 0); }

void File_get_atomicity(MPI_File fh, int *flag) {
  required(flag, "flag") = File::of(fh).setting().atomic ? 1 : 0;
}

void File_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                   const char *datarep, MPI_Info info) {
  File::of(fh).set_view(disp, etype, filetype, datarep, info);
}

void File_get_view(MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype,
                   char *datarep) {
  const std::shared_ptr<const io::View> view = File::of(fh).setting().view;
  const std::string &name = view->representation->name;
  required(disp, "disp") = view->displacement;
  std::memcpy(&required(datarep, "datarep"), name.c_str(), name.size() + 1);
  required(filetype, "filetype");
  required(etype, "etype") = host::copy_for_user(view->etype.handle, view->etype.predefined);
  *filetype = host::copy_for_user(view->filetype.handle, view->filetype.predefined);
}

void File_get_type_extent(MPI_File fh, MPI_Datatype datatype, IntegerResult extent) {
  const std::shared_ptr<const io::View> view = File::of(fh).setting().view;
  extent.set(view->representation->stored_type(Datatype::of(datatype))->extent, "extent");
}

void File_seek(MPI_File fh, MPI_Offset offset, int whence) { File::of(fh).seek(offset, whence); }

void File_seek_shared(MPI_File fh, MPI_Offset offset, int whence) {
  File::of(fh).seek_shared(offset, whence);
}

void File_get_position(MPI_File fh, MPI_Offset *offset) {
  required(offset, "offset") = File::of(fh).position();
}

void File_get_position_shared(MPI_File fh, MPI_Offset *offset) {
  required(offset, "offset") = File::of(fh).shared_position();
}

void File_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset *disp) {
  const std::shared_ptr<const io::View> view = File::of(fh).setting().view;
  required(disp, "disp") = view->offset_at(view->position_of_etype(offset));
}

int Register_datarep(const char *datarep, MPI_Datarep_conversion_function *read_conversion_fn,
                     MPI_Datarep_conversion_function *write_conversion_fn,
                     MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state) {
  return register_datarep(datarep, read_conversion_fn, write_conversion_fn, dtype_file_extent_fn,
                          extra_state, INT_MAX);
}

int Register_datarep_c(const char *datarep, MPI_Datarep_conversion_function_c *read_conversion_fn,
                       MPI_Datarep_conversion_function_c *write_conversion_fn,
                       MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state) {
  return register_datarep(datarep, read_conversion_fn, write_conversion_fn, dtype_file_extent_fn,
                          extra_state, INT64_MAX);
}

void File_set_errhandler(MPI_File file, MPI_Errhandler errhandler) {
  if (file == MPI_FILE_NULL)
    io::set_default_file_handler(checked_handler(ObjectKind::File, errhandler));
  else
    File::of(file).error_handler = checked_handler(ObjectKind::File, errhandler);
}

void File_get_errhandler(MPI_File file, MPI_Errhandler *errhandler) {
  required(errhandler, "errhandler") = handler_of(file);
}

void File_call_errhandler(MPI_File fh, int errorcode) {
  call_handler({handler_of(fh), file_number(fh)}, current_call, errorcode);
}

int File_toint(MPI_File file) { return is_weft_file(file) ? file_number(file) : pass_to_host; }

} // namespace weft::api
