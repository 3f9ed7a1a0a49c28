// Put, get and the accumulates. On a mapped target they are done when they return; the rest goes
// through a Link.
#pragma once

#include "rma/window.h"

namespace weft::rma {

// A user's arguments that name memory at the target.
struct Place {
  int rank;
  MPI_Aint displacement;
  MPI_Count count;
  MPI_Datatype type;
};

// What is left of an operation before the origin's buffers are the user's again.
struct Remainder {
  Link *link = nullptr;
  Ticket ticket = 0;
};

Remainder put(Window &window, const Buffer &source, const Place &place);
Remainder get(Window &window, const Buffer &result, const Place &place);
// `operand` is empty for MPI_NO_OP, and `result` is null for MPI_Accumulate.
Remainder accumulate(Window &window, const Buffer &operand, const Buffer *result,
                     const Place &place, MPI_Op op);

// These take one item of a predefined type. The result may be one of the other arguments.
void fetch_and_op(Window &window, const void *operand, void *result, const Place &place, MPI_Op op);
void compare_and_swap(Window &window, const void *desired, const void *expected, void *result,
                      const Place &place);

MPI_Request make_request(Window &window, Remainder remainder);

} // namespace weft::rma
