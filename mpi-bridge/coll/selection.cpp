#include "coll/selection.h"

#include "coll/algorithms.h"
#include "coll/handshake.h"

namespace weft::coll {
namespace {

constexpr Traits any = 0;
constexpr Traits two_groups = 1; // a property of the call
constexpr Traits two_ranks = 2;  // at most
constexpr Traits few_ranks = 4;
constexpr Traits one_process = 8;
constexpr Traits one_node = 16;
constexpr Traits no_threads = 32; // one rank in each process
constexpr Traits many_ranks = 64;
constexpr std::size_t trait_combinations = 2 * with_board;

constexpr int least_of_many_ranks = 13;
constexpr std::size_t KiB = 1024;

template <class... Kinds> constexpr std::uint32_t kinds(Kinds... each) {
  return ((1U << static_cast<unsigned>(each)) | ...);
}

struct Rule {
  std::uint32_t kinds;
  Traits needs;
  Choice choice;
};

using enum Kind;
using enum Handshake;
constexpr std::uint32_t allgathers = kinds(Allgather, Allgatherv);
constexpr std::uint32_t alltoalls = kinds(Alltoall, Alltoallv, Alltoallw);
constexpr std::uint32_t reduce_scatters = kinds(ReduceScatter, ReduceScatterBlock);
constexpr std::uint32_t all_others = ~0U;

// The first rule that has the call's kind, and whose traits all hold, gives the algorithm. It may
// name another one for long data, from which size on, and how the ranks turn to it together.
// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {kinds(Barrier),              two_groups,              {barrier_between_groups}},
    {kinds(Bcast),                two_groups,              {bcast_between_groups}},
    {allgathers,                  two_groups,              {allgather_between_groups}},
    {kinds(Reduce),               two_groups,              {reduce_between_groups}},
    {kinds(Allreduce),            two_groups,              {allreduce_between_groups}},
    {reduce_scatters,             two_groups,              {reduce_scatter_between_groups}},
    {all_others,                  two_groups,              {exchange_linear}},

    {kinds(Barrier),              any,                     {barrier_doubling}},

    {kinds(Bcast),                two_ranks,               {exchange_linear}},
    {kinds(Bcast),                any,                     {bcast_binomial, bcast_pipelined, 256 * KiB, FollowRoot}},
    {kinds(BcastFromLeaders),     any,                     {bcast_from_leaders}},

    {kinds(Gather, Scatter),      few_ranks,               {exchange_linear}},
    {kinds(Gather),               any,                     {gather_binomial, exchange_linear, 4 * KiB, AskRoot}},
    {kinds(Scatter),              any,                     {scatter_binomial, exchange_linear, 4 * KiB, FollowRoot}},

    {allgathers | alltoalls,      few_ranks,               {exchange_linear}},
    {kinds(Allgather, Alltoall),  with_board,              {exchange_on_board}},
    {kinds(Allgather),            one_process,             {allgather_bruck, exchange_by_pointers, 8 * KiB, EmptyRun, empty_allgather}},
    {allgathers | alltoalls,      one_process,             {exchange_by_pointers}},
    {kinds(Allgather),            any,                     {allgather_bruck, allgather_multilane, 256 * KiB, EmptyRun, empty_allgather}},
    {kinds(Allgatherv),           any,                     {allgather_bruck, allgather_multilane, 256 * KiB, CompareSizes}},
    {kinds(AllgatherToLeaders),   any,                     {allgather_to_leaders}},
    {kinds(Alltoall),             no_threads | one_node,   {exchange_linear}},
    {kinds(Alltoall),             no_threads | many_ranks, {alltoall_bruck, exchange_linear, 257, EmptyRun, empty_alltoall}},
    {kinds(Alltoall),             no_threads,              {exchange_linear}},
    {kinds(Alltoall),             any,                     {alltoall_aggregated, exchange_linear, 257, CompareSizes}},
    {alltoalls,                   any,                     {exchange_sparse}},

    {kinds(Reduce),               two_ranks,               {reduce_binomial}},
    {kinds(Reduce),               few_ranks | one_process, {reduce_binomial, reduce_in_place, 256 * KiB, AskRoot}},
    {kinds(Reduce),               one_process,             {reduce_binomial, reduce_in_place, 8 * KiB + 1, AskRoot}},
    {kinds(Reduce),               few_ranks | one_node,    {reduce_binomial, reduce_halving, 256 * KiB, AskRoot}},
    {kinds(Reduce),               one_node,                {reduce_binomial, reduce_halving, 8 * KiB + 1, AskRoot}},
    {kinds(Reduce),               any,                     {reduce_binomial, reduce_halving, 64 * KiB, AskRoot}},

    {kinds(Allreduce),            one_process,             {allreduce_doubling, reduce_in_place, 4 * KiB, InAlgorithm}},
    {kinds(Allreduce),            two_ranks | one_node,    {allreduce_doubling, allreduce_halving, shortest_halved_swap, EmptyRun, empty_allreduce}},
    {kinds(Allreduce),            two_ranks,               {allreduce_doubling}},
    {kinds(Allreduce),            one_node,                {allreduce_doubling, allreduce_halving, 4 * KiB, EmptyRun, empty_allreduce}},
    {kinds(Allreduce),            any,                     {allreduce_doubling, allreduce_halving, 32 * KiB, EmptyRun, empty_allreduce}},

    {reduce_scatters,             few_ranks,               {reduce_scatter_linear}},
    {reduce_scatters,             one_node,                {reduce_scatter_doubling, reduce_scatter_halving, 4 * KiB, EmptyRun, empty_allreduce}},
    {reduce_scatters,             any,                     {reduce_scatter_doubling, reduce_scatter_halving, 32 * KiB, EmptyRun, empty_allreduce}},

    {kinds(Scan, Exscan),         any,                     {scan_binomial}},
    {all_others,                  any,                     {exchange_linear}},
});
// clang-format on

// The index of the rule, by traits and kind.
constexpr auto first_rules = [] {
  std::array<std::array<std::uint8_t, kind_count>, trait_combinations> first{};
  for (std::size_t traits = 0; traits < trait_combinations; ++traits)
    for (std::uint32_t index = 0, left = (1U << kind_count) - 1; left != 0; ++index)
      while ((rules[index].needs & ~traits) == 0 && (rules[index].kinds & left) != 0) {
        const int kind = std::countr_zero(rules[index].kinds & left);
        first[traits][kind] = index;
        left &= ~(1U << kind);
      }
  return first;
}();

// The size that a rule's limit applies to: the whole result of an allgather, the whole input of a
// reduction, and else one block.
WEFT_INLINE std::size_t size_for_choice(const Comm &comm, const Call &call) {
  switch (call.kind) {
  case Gather:
    return (call.root == comm.rank ? call.receive : call.send).base.bytes();
  case Scatter:
    return (call.root == comm.rank ? call.send : call.receive).base.bytes();
  case Allgather:
    return call.receive.base.bytes() * comm.size;
  case Allgatherv: {
    std::size_t total = 0;
    for (int rank = 0; rank < comm.size; ++rank)
      total += call.receive[rank].bytes();
    return total;
  }
  default:
    return call.send.base.bytes();
  }
}

// The algorithms for long data cut it up. MPICH shows a user's operator the whole buffer in these
// calls, and operators that take it for one value, such as a sorted list, count on that.
WEFT_INLINE bool keeps_operands_whole(const Call &call) {
  return call.reduction.is_users() && (call.kind == Reduce || call.kind == Allreduce);
}

} // namespace

Traits traits_of(const Hierarchy &by_locality) {
  const int ranks = by_locality.size();
  const int processes = by_locality.processes().count();
  return (ranks <= 2 ? two_ranks : 0) | (ranks <= most_of_few_ranks ? few_ranks : 0) |
         (processes == 1 ? one_process : 0) | (by_locality.nodes().count() == 1 ? one_node : 0) |
         (processes == ranks ? no_threads : 0) | (ranks >= least_of_many_ranks ? many_ranks : 0);
}

void select_and_plan(Schedule &schedule, const Position &at, Traits traits, const Call &call) {
  if (spans_two_groups(schedule.comm, call))
    traits |= two_groups;
  const Choice &choice = rules[first_rules[traits][static_cast<std::size_t>(call.kind)]].choice;
  if (choice.for_long_data == nullptr || keeps_operands_whole(call))
    choice.algorithm({schedule, at, call, choice, 0});
  else
    plan_by_size({schedule, at, call, choice, size_for_choice(schedule.comm, call)});
}

} // namespace weft::coll
