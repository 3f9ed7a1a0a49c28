// The collectives. Each is described once, for its blocking, nonblocking and persistent form.
#include "api_functions.h"
#include "coll/arguments.h"
#include "coll/collective.h"
#include "coll/equal.h"

namespace weft::api {

using namespace coll;

// `call` is an expression in `comm`, `form` and the parameters that follow it.
#define WEFT_COLLECTIVE(Name, Iname, call, ...)                                                    \
  void Name(__VA_ARGS__, Comm &comm) {                                                             \
    [[maybe_unused]] constexpr Form form = Form::Blocking;                                         \
    perform(comm, call);                                                                           \
  }                                                                                                \
  WEFT_REQUEST_FORMS(Name, Iname, call, __VA_ARGS__)
#define WEFT_REQUEST_FORMS(Name, Iname, call, ...)                                                 \
  void Iname(__VA_ARGS__, Comm &comm, MPI_Request *request) {                                      \
    [[maybe_unused]] constexpr Form form = Form::Nonblocking;                                      \
    start_nonblocking(comm, call, request);                                                        \
  }                                                                                                \
  void Name##_init(__VA_ARGS__, Comm &comm, MPI_Info, MPI_Request *request) {                      \
    [[maybe_unused]] constexpr Form form = Form::Persistent;                                       \
    make_persistent(comm, call, request);                                                          \
  }

// The shapes of a call's two sides: their parameters, and those as a Side.
#define SEND_EQUAL const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype
#define SENT_EQUAL equal(sendbuf, sendcount, sendtype)
#define RECEIVE_EQUAL void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype
#define RECEIVED_EQUAL equal(recvbuf, recvcount, recvtype)
#define SEND_VARYING                                                                               \
  const void *sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype
#define SENT_VARYING varying(sendbuf, sendcounts, sdispls, sendtype)
#define RECEIVE_VARYING                                                                            \
  void *recvbuf, IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype
#define RECEIVED_VARYING varying(recvbuf, recvcounts, rdispls, recvtype)
#define SENT_TYPED typed(sendbuf, sendcounts, sdispls, sendtypes)
#define RECEIVED_TYPED typed(recvbuf, recvcounts, rdispls, recvtypes)
#define REDUCE const void *sendbuf, RECEIVE_EQUAL, MPI_Op op

void Barrier(Comm &comm) {
  static const Call call{Kind::Barrier};
  perform(comm, call);
}
void Ibarrier(Comm &comm, MPI_Request *request) {
  start_nonblocking(comm, Call{Kind::Barrier}, request);
}
void Barrier_init(Comm &comm, MPI_Info /*info*/, MPI_Request *request) {
  make_persistent(comm, Call{Kind::Barrier}, request);
}

WEFT_COLLECTIVE(Bcast, Ibcast, bcast_call(comm, RECEIVED_EQUAL, root), RECEIVE_EQUAL, int root)

WEFT_COLLECTIVE(Gather, Igather, gather_call(comm, Kind::Gather, SENT_EQUAL, RECEIVED_EQUAL, root),
                SEND_EQUAL, RECEIVE_EQUAL, int root)
WEFT_COLLECTIVE(Gatherv, Igatherv,
                gather_call(comm, Kind::Gatherv, SENT_EQUAL, RECEIVED_VARYING, root), SEND_EQUAL,
                RECEIVE_VARYING, int root)
WEFT_COLLECTIVE(Scatter, Iscatter,
                scatter_call(comm, Kind::Scatter, SENT_EQUAL, RECEIVED_EQUAL, root), SEND_EQUAL,
                RECEIVE_EQUAL, int root)
WEFT_COLLECTIVE(Scatterv, Iscatterv,
                scatter_call(comm, Kind::Scatterv, SENT_VARYING, RECEIVED_EQUAL, root),
                SEND_VARYING, RECEIVE_EQUAL, int root)

WEFT_COLLECTIVE(Allgather, Iallgather,
                allgather_call(comm, Kind::Allgather, form, SENT_EQUAL, RECEIVED_EQUAL), SEND_EQUAL,
                RECEIVE_EQUAL)
WEFT_COLLECTIVE(Allgatherv, Iallgatherv,
                allgather_call(comm, Kind::Allgatherv, form, SENT_EQUAL, RECEIVED_VARYING),
                SEND_EQUAL, RECEIVE_VARYING)
WEFT_COLLECTIVE(Alltoall, Ialltoall,
                alltoall_call(comm, Kind::Alltoall, SENT_EQUAL, RECEIVED_EQUAL), SEND_EQUAL,
                RECEIVE_EQUAL)
WEFT_COLLECTIVE(Alltoallv, Ialltoallv,
                alltoall_call(comm, Kind::Alltoallv, SENT_VARYING, RECEIVED_VARYING), SEND_VARYING,
                RECEIVE_VARYING)
WEFT_COLLECTIVE(Alltoallw, Ialltoallw,
                alltoall_call(comm, Kind::Alltoallw, SENT_TYPED, RECEIVED_TYPED),
                const void *sendbuf, IntegerArray sendcounts, IntegerArray sdispls,
                const MPI_Datatype sendtypes[], void *recvbuf, IntegerArray recvcounts,
                IntegerArray rdispls, const MPI_Datatype recvtypes[])

WEFT_COLLECTIVE(Neighbor_allgather, Ineighbor_allgather,
                neighbour_call(comm, Kind::NeighborAllgather, SENT_EQUAL, RECEIVED_EQUAL),
                SEND_EQUAL, RECEIVE_EQUAL)
WEFT_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv,
                neighbour_call(comm, Kind::NeighborAllgatherv, SENT_EQUAL, RECEIVED_VARYING),
                SEND_EQUAL, RECEIVE_VARYING)
WEFT_COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall,
                neighbour_call(comm, Kind::NeighborAlltoall, SENT_EQUAL, RECEIVED_EQUAL),
                SEND_EQUAL, RECEIVE_EQUAL)
WEFT_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv,
                neighbour_call(comm, Kind::NeighborAlltoallv, SENT_VARYING, RECEIVED_VARYING),
                SEND_VARYING, RECEIVE_VARYING)
WEFT_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw,
                neighbour_call(comm, Kind::NeighborAlltoallw, SENT_TYPED, RECEIVED_TYPED),
                const void *sendbuf, IntegerArray sendcounts, const MPI_Aint sdispls[],
                const MPI_Datatype sendtypes[], void *recvbuf, IntegerArray recvcounts,
                const MPI_Aint rdispls[], const MPI_Datatype recvtypes[])

void Reduce(REDUCE, int root, Comm &comm) {
  if (op == MPIX_EQUAL && !comm.is_inter()) [[unlikely]]
    reduce_equal(comm, sendbuf, RECEIVED_EQUAL, root);
  else
    perform(comm, reduce_call(comm, sendbuf, RECEIVED_EQUAL, op, root));
}
WEFT_REQUEST_FORMS(Reduce, Ireduce, reduce_call(comm, sendbuf, RECEIVED_EQUAL, op, root), REDUCE,
                   int root)
void Allreduce(REDUCE, Comm &comm) {
  if (op == MPIX_EQUAL && !comm.is_inter()) [[unlikely]]
    reduce_equal(comm, sendbuf, RECEIVED_EQUAL, std::nullopt);
  else
    perform(comm, allreduce_call(comm, Kind::Allreduce, sendbuf, RECEIVED_EQUAL, op));
}
WEFT_REQUEST_FORMS(Allreduce, Iallreduce,
                   allreduce_call(comm, Kind::Allreduce, sendbuf, RECEIVED_EQUAL, op), REDUCE)
WEFT_COLLECTIVE(Scan, Iscan, allreduce_call(comm, Kind::Scan, sendbuf, RECEIVED_EQUAL, op), REDUCE)
WEFT_COLLECTIVE(Exscan, Iexscan, allreduce_call(comm, Kind::Exscan, sendbuf, RECEIVED_EQUAL, op),
                REDUCE)
WEFT_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block,
                reduce_scatter_call(comm, Kind::ReduceScatterBlock, sendbuf, RECEIVED_EQUAL, op),
                REDUCE)
WEFT_COLLECTIVE(Reduce_scatter, Ireduce_scatter,
                reduce_scatter_call(comm, Kind::ReduceScatter, sendbuf,
                                    varying(recvbuf, recvcounts, {}, datatype), op),
                const void *sendbuf, void *recvbuf, IntegerArray recvcounts, MPI_Datatype datatype,
                MPI_Op op)

} // namespace weft::api
