// Opening and closing a file. Each rank has a descriptor of its own.

#include "comm/lookup.h"
#include "derive/duplicate.h"
#include "io/defaults.h"
#include "io/file.h"

#include <bit>

namespace weft::io {
namespace {

void check_mode(int mode) {
  constexpr int ways = MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR;
  constexpr int creation = MPI_MODE_CREATE | MPI_MODE_EXCL;
  if (!std::has_single_bit(static_cast<unsigned>(mode & ways)))
    fail(MPI_ERR_AMODE, "the mode needs exactly one of MPI_MODE_RDONLY, _WRONLY and _RDWR");
  if ((mode & MPI_MODE_RDONLY) != 0 && (mode & creation) != 0)
    fail(MPI_ERR_AMODE, "MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL");
  if ((mode & MPI_MODE_RDWR) != 0 && (mode & MPI_MODE_SEQUENTIAL) != 0)
    fail(MPI_ERR_AMODE, "MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL");
}

} // namespace

File::File(CommRef its_comm, std::string its_name, int its_mode)
    : owner(its_comm->owner), comm(std::move(its_comm)), name(std::move(its_name)), mode(its_mode),
      error_handler(default_file_handler()) {}

File &File::open(Comm &parent, const char *name, int mode, MPI_Info info, const MPI_File *result) {
  if (parent.is_inter())
    fail(MPI_ERR_COMM, "a file needs an intracommunicator; see MPI_Intercomm_merge");
  std::unique_ptr<File> file(
      new File(private_duplicate(parent), name != nullptr ? name : "", mode));
  Agreement agreement(*file->comm);
  agreement.attempt([&] {
    required(name, "filename");
    required(result, "fh");
    check_mode(mode);
  });
  agreement.meet_on_same(mode, "the mode");
  file->connect(info);
  file->number = handles_.add(file.get(), "files");
  return *file.release();
}

void File::connect(MPI_Info info) {
  // Rank 0 goes first, since it may create the file.
  struct {
    FileHints hints;
    std::size_t name_hash;
    std::uint64_t inode;
  } first{};
  Agreement agreement(*comm);
  agreement.attempt([&] {
    setting_.view = std::make_shared<View>(0, Datatype::byte(), Datatype::byte(),
                                           native_representation(), true);
    if (comm->rank == 0)
      first.hints = FileHints::of_site();
    take_hints(first.hints, info);
    if (comm->rank != 0)
      return;
    setting_.storage = std::make_shared<Storage>(name, mode, first.hints, true);
    first.hints.striping = setting_.storage->striping(first.hints.striping);
    first.name_hash = std::hash<std::string>{}(name);
    first.inode = setting_.storage->inode();
  });
  agreement.meet_on_first(first);
  setting_.hints = first.hints;

  bool has_locks = true;
  agreement.attempt([&] {
    if (comm->rank != 0)
      open_after_first(first.name_hash, first.inode);
    has_locks = setting_.storage->has_locks();
    position_ = has_mode(MPI_MODE_APPEND) ? setting_.storage->size() : 0;
  });
  struct InProcess {
    Coordinator::Home home;
    ProcessSpan span;
  };
  const auto shared = std::const_pointer_cast<InProcess>(std::static_pointer_cast<const InProcess>(
      coll::share_from_leader(*comm, [] { return std::make_shared<InProcess>(); })));
  process_span_ = {shared, &shared->span};
  coordinator_ = std::make_unique<Coordinator>(
      *comm, std::shared_ptr<Coordinator::Home>(shared, &shared->home));
  if (comm->rank == 0)
    coordinator_->set_pointer(position_);
  const auto [any_lacks_locks, any_differs] = agreement.meet(!has_locks, !is_one_file_);
  setting_.locks = any_lacks_locks != 0 ? coordinator_.get() : nullptr;
  is_one_file_ = any_differs == 0;
  if (comm->rank == 0 && comm->group->leaders().size() > 1)
    coordinator_->serve();
}

void File::open_after_first(std::size_t first_name_hash, std::uint64_t first_inode) {
  const auto require_same_name = [&] {
    if (std::hash<std::string>{}(name) != first_name_hash)
      fail(MPI_ERR_NOT_SAME,
           "'%s' is not the file that rank 0 has named; a file for each rank is opened on "
           "MPI_COMM_SELF",
           name.c_str());
  };
  try {
    setting_.storage = std::make_shared<Storage>(name, mode, setting_.hints, false);
  } catch (const Error &error) {
    if (error.code() == MPI_ERR_NO_SUCH_FILE)
      require_same_name();
    throw;
  }
  is_one_file_ = setting_.storage->inode() == first_inode;
  // Only an unchanged program can have come to rely on ROMIO.
  if (!is_one_file_ && owner.program == nullptr)
    require_same_name();
}

void File::close(File &file) {
  file.background_.settle();
  const auto forget = [](File *closed) {
    handles_.remove(closed->number);
    delete closed;
  };
  const std::unique_ptr<File, decltype(forget)> owned(&file);
  Agreement agreement(*file.comm);
  agreement.attempt([&] { file.setting_.storage->close(); });
  if (file.has_mode(MPI_MODE_DELETE_ON_CLOSE)) {
    coll::barrier(*file.comm);
    if (file.comm->rank == 0)
      agreement.attempt([&] { file.setting_.storage->remove(); });
  }
  agreement.meet();
}

File &File::of(MPI_File handle) {
  if (handle == MPI_FILE_NULL)
    fail(MPI_ERR_FILE, "the file is MPI_FILE_NULL; MPI_File_open leaves that when it fails");
  File *file = handles_.find(file_number(handle));
  if (file == nullptr)
    fail(MPI_ERR_FILE, "%p is not a file, or has been closed", static_cast<void *>(handle));
  if (!may_act_as(file->owner))
    fail(MPI_ERR_FILE,
         "this handle of '%s' belongs to its rank %d, which is another thread; each rank must keep "
         "the handle that it was given, for example in a variable declared inside the region",
         file->name.c_str(), file->comm->rank);
  return *file;
}

} // namespace weft::io
