#include "comm/group_handle.h"

#include "host/handles.h"

namespace weft {
namespace {

constinit HandleTable<GroupRef, MPI_GROUP_NULL> groups;

GroupRef &entry_of(MPI_Group handle) {
  if (GroupRef *entry = groups.find(handle))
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

MPI_Group publish_group(GroupRef group) {
  if (group->size() == 0)
    return MPI_GROUP_EMPTY;
  auto entry = std::make_unique<GroupRef>(std::move(group));
  const MPI_Group handle = groups.add(entry.get(), "groups");
  static_cast<void>(entry.release()); // NOLINT(bugprone-unused-return-value): the table has it
  return handle;
}

GroupRef group_of(MPI_Group handle) {
  return handle == MPI_GROUP_EMPTY ? Group::of({}) : entry_of(handle);
}

void retire_group(MPI_Group handle) {
  const std::unique_ptr<GroupRef> entry(&entry_of(handle));
  groups.remove(handle);
}

} // namespace weft
