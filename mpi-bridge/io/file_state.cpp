// A file's view, pointers, hints, mode and size.

#include "io/defaults.h"
#include "io/file.h"
#include "p2p/wait.h"

namespace weft::io {

Setting File::setting() const {
  const ObjectSection section(owner.lock);
  return setting_;
}

Offset File::position() const {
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

void File::settle() {
  wait_until(owner, [&] { return pending_->load() == 0; }, {.rings_no_bell = true});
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
      shared_pointer_->set(sought(offset, whence, shared_position()));
  });
  agreement.meet_on_same(whence, "whence");
}

void File::set_view(Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                    const char *representation, MPI_Info info) {
  settle();
  Agreement agreement(*comm);
  Setting next = setting();
  if (has_mode(MPI_MODE_SEQUENTIAL))
    agreement.meet(); // all accesses through the shared pointer are done
  struct Viewer {
    std::size_t representation_hash;
    bool sieves;
  } mine{};
  agreement.attempt([&] {
    if (has_mode(MPI_MODE_SEQUENTIAL) != (displacement == MPI_DISPLACEMENT_CURRENT))
      fail(MPI_ERR_ARG, "the displacement must be MPI_DISPLACEMENT_CURRENT if the file was opened "
                        "with MPI_MODE_SEQUENTIAL, and only then");
    if (displacement == MPI_DISPLACEMENT_CURRENT)
      displacement = next.view->offset_at(next.view->position_of_etype(shared_position()));
    next.hints.update(info);
    next.view = std::make_shared<View>(displacement, Datatype::of(etype), Datatype::of(filetype),
                                       find_representation(&required(representation, "datarep")),
                                       !has_mode(MPI_MODE_RDONLY));
    mine = {std::hash<std::string>{}(next.view->representation->name),
            next.view->has_pieces_below(sieving_distance) &&
                next.hints.sieve_writes != Choice::Disable};
  });
  const Table<Viewer> all = agreement.meet(mine);
  if (std::ranges::count(*all, mine.representation_hash, &Viewer::representation_hash) !=
      comm->size)
    fail(MPI_ERR_NOT_SAME, "the data representation is '%s' here, but not on every rank",
         representation);
  next.writes_lock = all_can_lock_ && all_can_read_ && std::ranges::any_of(*all, &Viewer::sieves);
  if (comm->rank == 0)
    shared_pointer_->set(0);
  {
    const ObjectSection section(owner.lock);
    std::swap(setting_, next);
    position_ = 0;
  }
  coll::barrier(*comm);
}

void File::set_hints(MPI_Info info) {
  FileHints hints = setting().hints;
  hints.update(info);
  const ObjectSection section(owner.lock);
  setting_.hints = hints;
}

void File::set_atomic(bool atomic) {
  settle();
  Agreement(*comm).meet_on_same(atomic ? 1 : 0, "the flag");
  if (atomic && spans_processes_ && !all_can_lock_)
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "atomic mode needs locks, which the file system of '%s' does not have; Lustre, for "
         "example, must be mounted with the option flock",
         name.c_str());
  const ObjectSection section(owner.lock);
  setting_.atomic = atomic;
}

void File::set_size(Offset size, bool only_grow) {
  settle();
  Agreement agreement(*comm);
  agreement.attempt([&] {
    if (size < 0)
      fail(MPI_ERR_ARG, "the size %lld is negative", size + 0LL);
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
  settle();
  Agreement agreement(*comm);
  agreement.meet();
  if (leads_process_ && !has_mode(MPI_MODE_RDONLY))
    agreement.attempt([&] { setting_.storage->sync(); });
  agreement.meet();
}

} // namespace weft::io
