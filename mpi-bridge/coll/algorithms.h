// Every algorithm. selection.cpp says which one serves which call.
#pragma once

#include "coll/plan.h"

namespace weft::coll {

// Up to so many ranks do best to send straight to each other.
inline constexpr int most_of_few_ranks = 4;

// Each block goes straight to its receiver, a few at a time.
void exchange_linear(const Plan &plan);
// The same without the empty blocks, once a checksum has shown that both sides skip the same.
void exchange_sparse(const Plan &plan);
// In one process: each rank copies its blocks from the senders' buffers.
void exchange_by_pointers(const Plan &plan);
// On one node: each rank puts its blocks on the board, and takes what is meant for it. Blocks that
// do not fit go by the next rule.
void exchange_on_board(const Plan &plan);
// All blocks from one process to another travel as one message. The threads share the processes.
void alltoall_aggregated(const Plan &plan);
// Each round moves half of the blocks, by one bit of their distance.
void alltoall_bruck(const Plan &plan);

void bcast_binomial(const Plan &plan);
// In segments. Several ranks of a node each pass their share down a binary tree of the nodes.
void bcast_pipelined(const Plan &plan);
void bcast_from_leaders(const Plan &plan);

void gather_binomial(const Plan &plan);
void scatter_binomial(const Plan &plan);

// Up each node's tree, by Bruck's algorithm between the nodes, and down again.
void allgather_bruck(const Plan &plan);
// Several ranks of a node each trade with a share of the other nodes; then a pipeline in the node.
void allgather_multilane(const Plan &plan);
void allgather_to_leaders(const Plan &plan);

// Up each node's tree, by recursive doubling between the nodes, and down again. Or on the board.
void barrier_doubling(const Plan &plan);
void allreduce_doubling(const Plan &plan);
void reduce_scatter_doubling(const Plan &plan);
// Rabenseifner's algorithms: recursive halving leaves each rank a part of the result.
void allreduce_halving(const Plan &plan);
void reduce_halving(const Plan &plan);
void reduce_scatter_halving(const Plan &plan);

// Either reduction in one process: straight from buffer to buffer or as above, whichever has been
// faster.
void reduce_in_place(const Plan &plan);

void reduce_binomial(const Plan &plan);
// For few ranks: each sends every other its block.
void reduce_scatter_linear(const Plan &plan);
// Totals go up the tree, and prefixes come down.
void scan_binomial(const Plan &plan);

// For Handshake::EmptyRun.
void empty_allgather(const Plan &plan);
void empty_allreduce(const Plan &plan);
void empty_alltoall(const Plan &plan);

// On an intercommunicator, data passes between the groups through their first ranks.
void barrier_between_groups(const Plan &plan);
void bcast_between_groups(const Plan &plan);
void allgather_between_groups(const Plan &plan);
void reduce_between_groups(const Plan &plan);
void allreduce_between_groups(const Plan &plan);
void reduce_scatter_between_groups(const Plan &plan);

} // namespace weft::coll
