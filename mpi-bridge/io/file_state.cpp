// A file's view, pointers, hints, mode and size.

#include "io/defaults.h"
#include "io/file.h"

namespace weft::io {

Setting File::setting() const {
  const ObjectSection section(owner.lock);
  return setting_;
}

Offset File::position() const {
  require_random_access();
  const ObjectSection section(owner.lock);
  return position_;
}

void File::require_random_access() const {
  if (has_mode(MPI_MODE_SEQUENTIAL))
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "'%s' was opened with MPI_MODE_SEQUENTIAL, so only its shared pointer can be used",
         name.c_str());
}

void File::require_writable() const {
  if (has_mode(MPI_MODE_RDONLY))
    fail(MPI_ERR_READ_ONLY, "'%s' was opened with MPI_MODE_RDONLY", name.c_str());
}

Offset File::sought(Offset offset, int whence, Offset current) const {
  require_random_access();
  if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END)
    fail(MPI_ERR_ARG, "whence is %d; use MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
  const Setting now = setting();
  Offset target = whence == MPI_SEEK_SET   ? 0
                  : whence == MPI_SEEK_CUR ? current
                                           : now.view->etypes_before(now.storage->size());
  if (__builtin_add_overflow(target, offset, &target) || target < 0)
    fail(MPI_ERR_ARG, "the offset %lld leads to a position outside the file", offset + 0LL);
  return target;
}

void File::seek(Offset offset, int whence) {
  const Offset target = sought(offset, whence, position());
  const ObjectSection section(owner.lock);
  position_ = target;
}

void File::seek_shared(Offset offset, int whence) {
  Agreement agreement(*comm);
  agreement.meet_on_same(offset, "the offset");
  agreement.attempt([&] {
    if (comm->rank == 0)
      coordinator_->set_pointer(sought(offset, whence, shared_position()));
  });
  agreement.meet_on_same(whence, "whence");
}

void File::set_view(Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                    const char *representation, MPI_Info info) {
  background_.settle();
  Agreement agreement(*comm);
  Setting next = setting();
  if (has_mode(MPI_MODE_SEQUENTIAL))
    agreement.meet(); // all accesses through the shared pointer are done
  std::int64_t name_hash = 0;
  agreement.attempt([&] {
    if (has_mode(MPI_MODE_SEQUENTIAL) != (displacement == MPI_DISPLACEMENT_CURRENT))
      fail(MPI_ERR_ARG, "the displacement must be MPI_DISPLACEMENT_CURRENT if the file was opened "
                        "with MPI_MODE_SEQUENTIAL, and only then");
    if (displacement == MPI_DISPLACEMENT_CURRENT)
      displacement = next.view->offset_at(next.view->position_of_etype(shared_position()));
    take_hints(next.hints, info);
    next.view = std::make_shared<View>(displacement, Datatype::of(etype), Datatype::of(filetype),
                                       find_representation(&required(representation, "datarep")),
                                       !has_mode(MPI_MODE_RDONLY));
    name_hash =
        static_cast<std::int64_t>(std::hash<std::string>{}(next.view->representation->name));
  });
  if (const auto [largest, not_least] = agreement.meet(name_hash, ~name_hash);
      largest != ~not_least)
    fail(MPI_ERR_NOT_SAME, "the data representation is '%s' here, but not on every rank",
         representation);
  if (comm->rank == 0)
    coordinator_->set_pointer(0);
  // No rank goes on before it has heard from rank 0, and so before the pointer is reset.
  coll::broadcast_bytes(*comm, &next.hints, sizeof next.hints, 0);
  const ObjectSection section(owner.lock);
  std::swap(setting_, next);
  position_ = 0;
}

void File::take_hints(FileHints &hints, MPI_Info info) const {
  hints.update(info);
  hints.aggregators = std::min(hints.aggregators, comm->size);
}

void File::set_hints(MPI_Info info) {
  Agreement agreement(*comm);
  FileHints hints = setting().hints;
  agreement.attempt([&] { take_hints(hints, info); });
  agreement.meet_on_first(hints);
  const ObjectSection section(owner.lock);
  setting_.hints = hints;
}

void File::set_atomic(bool atomic) {
  background_.settle();
  if (atomic && comm->rank == 0 && setting().locks != nullptr)
    coordinator_->serve();
  // As in ROMIO, the ranks wait only for rank 0.
  bool first = atomic;
  coll::broadcast_bytes(*comm, &first, sizeof first, 0);
  if (first != atomic)
    fail(MPI_ERR_NOT_SAME, "the flag is %d here and %d on rank 0, but must be the same",
         static_cast<int>(atomic), static_cast<int>(first));
  const ObjectSection section(owner.lock);
  setting_.atomic = atomic;
}

void File::set_size(Offset size, bool only_grow) {
  background_.settle();
  Agreement agreement(*comm);
  agreement.attempt([&] {
    if (size < 0)
      fail(MPI_ERR_ARG, "the size %lld is negative", size + 0LL);
    if (!only_grow)
      require_random_access();
    require_writable();
  });
  agreement.meet_on_same(size, "the size");
  if (comm->rank == 0)
    agreement.attempt(
        [&] { only_grow ? setting_.storage->preallocate(size) : setting_.storage->resize(size); });
  agreement.meet();
}

void File::sync() {
  background_.settle();
  const Setting now = setting();
  const auto write_back = [&] {
    if (!has_mode(MPI_MODE_RDONLY))
      now.storage->sync();
  };
  if (now.hints.sync_waits != Choice::Enable)
    return write_back();
  Agreement agreement(*comm);
  agreement.attempt(write_back);
  agreement.meet();
}

} // namespace weft::io
