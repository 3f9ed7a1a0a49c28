#include "coll/basic.h"

#include "coll/collective.h"

namespace weft::coll {
namespace {

Call broadcast_call(void *data, std::size_t size, int root) {
  const Buffer bytes = Buffer::of_bytes(data, size);
  return {
      .kind = Kind::Bcast, .root = root, .send = bytes, .receive = bytes, .local_group_only = true};
}

Call sum_call(std::uint64_t &value, Checked checked) {
  const Buffer buffer{&value, 1, &Datatype::of(MPI_UINT64_T)};
  return {.kind = Kind::Allreduce,
          .send = buffer,
          .receive = buffer,
          .reduction = Reduction(MPI_SUM, *buffer.type),
          .local_group_only = true,
          .is_checked = checked == Checked::Yes};
}

void gather_bytes(Comm &comm, Kind kind, const void *mine, std::size_t size, void *all) {
  Call call{.kind = kind,
            .send = Buffer::of_bytes(mine, size),
            .receive = Buffer::of_bytes(all, size),
            .local_group_only = true};
  call.receive.consecutive = true;
  perform(comm, call);
}

// What a leader hands to the ranks of its process. The last one to look deletes it.
struct Handout {
  std::shared_ptr<const void> content;
  std::optional<Error> error;
  std::atomic<std::size_t> readers;
};

} // namespace

void barrier(Comm &comm) { perform(comm, {.kind = Kind::Barrier, .local_group_only = true}); }

void broadcast_bytes(Comm &comm, void *data, std::size_t size, int root) {
  perform(comm, broadcast_call(data, size, root));
}

void allgather_bytes(Comm &comm, const void *mine, std::size_t size, void *all) {
  gather_bytes(comm, Kind::Allgather, mine, size, all);
}

void allgather_bytes_to_leaders(Comm &comm, const void *mine, std::size_t size, void *all) {
  gather_bytes(comm, Kind::AllgatherToLeaders, mine, size, all);
}

std::shared_ptr<const void>
share_from_leader(Comm &comm, const std::function<std::shared_ptr<const void>()> &make) {
  Handout *handout = nullptr;
  if (leads_process(comm)) {
    handout = new Handout{nullptr, std::nullopt, comm.group->local_ranks().size()};
    try {
      handout->content = make();
    } catch (const std::exception &) {
      handout->error = current_error();
    }
  }
  Call call = broadcast_call(static_cast<void *>(&handout), sizeof(Handout *), 0);
  call.kind = Kind::BcastFromLeaders;
  perform(comm, call);
  std::shared_ptr<const void> content = handout->content;
  const std::optional<Error> error = handout->error;
  if (handout->readers.fetch_sub(1) == 1)
    delete handout;
  if (error)
    throw Error(*error);
  return content;
}

void sum_during(Comm &comm, std::uint64_t &value, const std::function<void()> &work) {
  allreduce_during(comm, sum_call(value, Checked::Yes), work);
}

std::unique_ptr<Operation> make_sum(Comm &comm, std::uint64_t &value, Checked checked) {
  return make_operation(comm, sum_call(value, checked), Form::Nonblocking);
}

} // namespace weft::coll
