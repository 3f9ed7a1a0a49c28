#include "io/defaults.h"

#include "comm/rank.h"
#include "host/files.h"

namespace weft::io {
namespace {

struct Defaults {
  std::atomic<MPI_Errhandler> handler = MPI_ERRHANDLER_NULL;
  Representations representations;
};

Defaults &defaults_of(Rank &rank) {
  const ObjectSection section(rank.lock);
  if (rank.file_defaults == nullptr)
    rank.file_defaults = std::make_shared<Defaults>();
  return *static_cast<Defaults *>(rank.file_defaults.get());
}

// Never destroyed: files are still used while the program exits.
Representations &process_representations() {
  static auto *const instance = new Representations;
  return *instance;
}

} // namespace

MPI_Errhandler default_file_handler() {
  for (Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank())
    if (const MPI_Errhandler own = defaults_of(*rank).handler; own != MPI_ERRHANDLER_NULL)
      return own;
  return host::default_file_handler();
}

void set_default_file_handler(MPI_Errhandler handler) {
  defaults_of(*current_rank()).handler = handler;
}

void register_representation(const std::string &name, UserConversions conversions) {
  Rank *rank = current_rank();
  (rank != nullptr ? defaults_of(*rank).representations : process_representations())
      .add(name, std::move(conversions));
}

Representation::Ref find_representation(const std::string &name) {
  for (Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank())
    if (Representation::Ref found = defaults_of(*rank).representations.find(name))
      return found;
  if (Representation::Ref found = process_representations().find(name))
    return found;
  fail(MPI_ERR_UNSUPPORTED_DATAREP,
       "there is no data representation '%s'; use native, internal, external32 or a name given to "
       "MPI_Register_datarep",
       name.c_str());
}

} // namespace weft::io
