// One-sided operations.

#include "api/entry.h"
#include "rma/access.h"

namespace weft::api {

using rma::Window;

namespace {

template <class Access> void with_request(MPI_Win win, MPI_Request *request, Access access) {
  Window &window = Window::of(win);
  MPI_Request &handle = required(request, "request");
  handle = rma::make_request(window, access(window));
  // The request may be complete already, and then waiting for it drives nothing.
  window.let_others_proceed();
}

// With MPI_NO_OP the origin's arguments mean nothing.
Buffer operand_for(MPI_Op op, const void *address, MPI_Count count, MPI_Datatype type) {
  return op == MPI_NO_OP ? Buffer::of_bytes(nullptr, 0) : Buffer::checked(address, count, type);
}

} // namespace

void Put(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
         int target_rank, MPI_Aint target_disp, MPI_Count target_count,
         MPI_Datatype target_datatype, MPI_Win win) {
  Window &window = Window::of(win);
  if (const Block to =
          rma::find_mapped_block(window, origin_addr, origin_count, origin_datatype,
                                 {target_rank, target_disp, target_count, target_datatype});
      to.size != 0) [[likely]]
    return copy_any_to_peer(to.address, static_cast<const std::byte *>(origin_addr), to.size,
                            &window.table().targets[target_rank]);
  rma::put(window, Buffer::checked(origin_addr, origin_count, origin_datatype),
           {target_rank, target_disp, target_count, target_datatype});
}

void Get(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
         MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win) {
  Window &window = Window::of(win);
  if (const Block from =
          rma::find_mapped_block(window, origin_addr, origin_count, origin_datatype,
                                 {target_rank, target_disp, target_count, target_datatype});
      from.size != 0) [[likely]]
    return copy_any(static_cast<std::byte *>(origin_addr), from.address, from.size);
  rma::get(window, Buffer::checked(origin_addr, origin_count, origin_datatype),
           {target_rank, target_disp, target_count, target_datatype});
}

void Accumulate(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) {
  rma::accumulate(Window::of(win), Buffer::checked(origin_addr, origin_count, origin_datatype),
                  nullptr, {target_rank, target_disp, target_count, target_datatype}, op);
}

void Get_accumulate(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    void *result_addr, MPI_Count result_count, MPI_Datatype result_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) {
  Window &window = Window::of(win);
  const Buffer result = Buffer::checked(result_addr, result_count, result_datatype);
  rma::accumulate(window, operand_for(op, origin_addr, origin_count, origin_datatype), &result,
                  {target_rank, target_disp, target_count, target_datatype}, op);
  window.let_others_proceed();
}

void Fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype,
                  int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win) {
  Window &window = Window::of(win);
  rma::fetch_and_op(window, origin_addr, result_addr, {target_rank, target_disp, 1, datatype}, op);
  window.let_others_proceed();
}

void Compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                      MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win) {
  Window &window = Window::of(win);
  rma::compare_and_swap(window, origin_addr, compare_addr, result_addr,
                        {target_rank, target_disp, 1, datatype});
  window.let_others_proceed();
}

void Rput(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
          int target_rank, MPI_Aint target_disp, MPI_Count target_count,
          MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request) {
  with_request(win, request, [&](Window &window) {
    return rma::put(window, Buffer::checked(origin_addr, origin_count, origin_datatype),
                    {target_rank, target_disp, target_count, target_datatype});
  });
}

void Rget(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
          MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win,
          MPI_Request *request) {
  with_request(win, request, [&](Window &window) {
    return rma::get(window, Buffer::checked(origin_addr, origin_count, origin_datatype),
                    {target_rank, target_disp, target_count, target_datatype});
  });
}

void Raccumulate(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                 int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                 MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request) {
  with_request(win, request, [&](Window &window) {
    return rma::accumulate(window, Buffer::checked(origin_addr, origin_count, origin_datatype),
                           nullptr, {target_rank, target_disp, target_count, target_datatype}, op);
  });
}

void Rget_accumulate(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     void *result_addr, MPI_Count result_count, MPI_Datatype result_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request) {
  with_request(win, request, [&](Window &window) {
    const Buffer result = Buffer::checked(result_addr, result_count, result_datatype);
    return rma::accumulate(window, operand_for(op, origin_addr, origin_count, origin_datatype),
                           &result, {target_rank, target_disp, target_count, target_datatype}, op);
  });
}

} // namespace weft::api
