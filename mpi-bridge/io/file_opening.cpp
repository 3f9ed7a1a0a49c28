// Opening and closing a file. A process opens it once, for all of its ranks.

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
  struct Opener {
    const File *file;
    std::size_t name_hash;
    Offset size;
    int process;
    bool can_lock;
    bool can_read;
  };
  Agreement agreement(*comm);
  Opener mine{this, std::hash<std::string>{}(name), 0, process.rank, true, true};
  const auto open_storage = [&](int how) {
    setting_.storage = std::make_shared<Storage>(name, how, setting_.hints.permissions);
    mine.can_lock = setting_.storage->has_locks();
    mine.can_read = setting_.storage->is_readable();
  };

  // Rank 0 goes first, since it may create the file.
  agreement.attempt([&] {
    setting_.hints.aggregators = comm->size;
    setting_.hints.update(info);
    setting_.view = std::make_shared<View>(0, Datatype::byte(), Datatype::byte(),
                                           native_representation(), true);
    if (comm->rank != 0)
      return;
    open_storage(mode);
    mine.size = has_mode(MPI_MODE_APPEND) ? setting_.storage->size() : 0;
    pointer_home_ = std::make_shared<PointerHome>(mine.size);
  });
  Table<Opener> all = agreement.meet(mine);
  const Opener leader = *std::ranges::find(*all, process.rank, &Opener::process);
  leads_process_ = leader.file == this;
  spans_processes_ = std::ranges::count(*all, process.rank, &Opener::process) != comm->size;
  if (spans_processes_) {
    if (leads_process_ && comm->rank != 0)
      agreement.attempt([&] { open_storage(mode & ~MPI_MODE_CREATE); });
    all = agreement.meet(mine);
  }

  if (!leads_process_) {
    setting_.storage = leader.file->setting_.storage;
    pointer_home_ = leader.file->pointer_home_;
  }
  shared_pointer_ = std::make_unique<SharedPointer>(*comm, pointer_home_);
  position_ = all->front().size;
  all_can_lock_ = std::ranges::all_of(*all, &Opener::can_lock);
  all_can_read_ = std::ranges::all_of(*all, &Opener::can_read);
  agreement.attempt([&] {
    if (mine.name_hash != leader.name_hash && !setting_.storage->has_name(name))
      fail(MPI_ERR_NOT_SAME,
           "'%s' is not the file '%s', which a lower rank has named; a file for each rank is "
           "opened on MPI_COMM_SELF",
           name.c_str(), leader.file->name.c_str());
  });
  agreement.meet();
  if (comm->rank == 0 && spans_processes_)
    shared_pointer_->serve_other_processes();
}

void File::close(File &file) {
  file.settle();
  const auto forget = [](File *closed) {
    handles_.remove(closed->number);
    delete closed;
  };
  const std::unique_ptr<File, decltype(forget)> owned(&file);
  Agreement agreement(*file.comm);
  agreement.meet();
  if (file.comm->rank == 0)
    file.shared_pointer_->stop_serving();
  if (file.leads_process_)
    agreement.attempt([&] { file.setting_.storage->close(); });
  if (file.has_mode(MPI_MODE_DELETE_ON_CLOSE)) {
    agreement.meet();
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
