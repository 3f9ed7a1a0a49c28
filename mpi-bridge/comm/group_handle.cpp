#include "comm/group_handle.h"

#include "host/handles.h"

namespace weft {
namespace {

struct PublishedGroup {
  GroupRef members;
  std::shared_ptr<Session> session;
};

constinit HandleTable<PublishedGroup, MPI_GROUP_NULL> groups;

PublishedGroup &entry_of(MPI_Group handle) {
  if (PublishedGroup *entry = groups.find(handle))
    return *entry;
  if (handle == MPI_GROUP_NULL)
    fail(MPI_ERR_GROUP, "the group is MPI_GROUP_NULL");
  if (!is_host_handle(handle, MPI_GROUP_NULL))
    fail(MPI_ERR_GROUP, "%#x is not a group, or has been freed", handle);
  fail(MPI_ERR_GROUP,
       "group %#x holds processes, and cannot be mixed with thread ranks; take the group from a "
       "thread communicator, inside the region",
       handle);
}

} // namespace

MPI_Group publish_group(GroupRef group, std::shared_ptr<Session> session) {
  if (group->size() == 0)
    return MPI_GROUP_EMPTY;
  auto entry = std::make_unique<PublishedGroup>(std::move(group), std::move(session));
  const MPI_Group handle = groups.add(entry.get(), "groups");
  static_cast<void>(entry.release()); // NOLINT(bugprone-unused-return-value): the table has it
  return handle;
}

GroupRef group_of(MPI_Group handle) {
  return handle == MPI_GROUP_EMPTY ? Group::of({}) : entry_of(handle).members;
}

std::shared_ptr<Session> session_of(MPI_Group handle) {
  const PublishedGroup *entry = groups.find(handle);
  return entry != nullptr ? entry->session : nullptr;
}

void retire_group(MPI_Group handle) {
  const std::unique_ptr<PublishedGroup> entry(&entry_of(handle));
  groups.remove(handle);
}

} // namespace weft
