// Seeded random datatypes from all of MPI's constructors. No two of a type's
// bytes overlap, so that it may be received into.
#pragma once

#include <algorithm>
#include <mpi.h>
#include <numeric>
#include <random>
#include <vector>

class RandomTypes {
public:
  explicit RandomTypes(unsigned seed) : engine_(seed) {}

  int between(int low, int high) {
    return low + static_cast<int>(engine_() % (high - low + 1));
  }

  // Committed. The caller frees it.
  MPI_Datatype next() {
    MPI_Datatype type = derived(between(1, 4));
    MPI_Type_commit(&type);
    return type;
  }

private:
  struct Part {
    MPI_Datatype type;
    MPI_Aint lower_bound, extent;
    bool derived;
  };

  Part part(int depth) {
    static constexpr MPI_Datatype named[] = {
        MPI_CHAR,       MPI_SHORT,     MPI_INT,  MPI_DOUBLE,
        MPI_DOUBLE_INT, MPI_SHORT_INT, MPI_2INT, MPI_C_DOUBLE_COMPLEX,
        MPI_2REAL};
    Part result{.derived = depth > 0 && between(0, 5) != 0};
    result.type = result.derived ? derived(depth) : named[between(0, 8)];
    MPI_Type_get_extent(result.type, &result.lower_bound, &result.extent);
    return result;
  }

  static void drop(Part &part) {
    if (part.derived)
      MPI_Type_free(&part.type);
  }

  // Room for runs of these lengths, in order or not, with gaps or without.
  std::vector<int> starts_for(const std::vector<int> &lengths) {
    std::vector<int> order(lengths.size()), starts(lengths.size());
    std::iota(order.begin(), order.end(), 0);
    if (between(0, 1) != 0)
      std::shuffle(order.begin(), order.end(), engine_);
    const int gap_odds = between(1, 12);
    int at = between(-3, 3);
    for (const int index : order) {
      starts[index] = at;
      at += lengths[index] + (between(1, gap_odds) == 1 ? between(1, 2) : 0);
    }
    return starts;
  }

  MPI_Datatype derived(int depth) {
    const int kind = between(0, 11);
    if (kind >= 10)
      return structure(depth);
    Part old = part(depth - 1);
    const MPI_Datatype type = from_one(kind, old, old.extent <= 64 ? 40 : 4);
    drop(old);
    return type;
  }

  MPI_Datatype from_one(int kind, const Part &old, int most) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int count = between(1, most), length = between(1, most / 4 + 1);
    const int stride = (length + between(0, 2)) * (between(0, 4) ? 1 : -1);
    const bool large = between(0, 7) == 0;
    std::vector<int> lengths(count, length);
    if (kind == 3 || kind == 4)
      for (int index = 1; index < count; ++index)
        lengths[index] = between(0, 3);
    const std::vector<int> starts = starts_for(lengths);
    std::vector<MPI_Aint> offsets(starts.begin(), starts.end());
    for (MPI_Aint &offset : offsets)
      offset *= old.extent;
    if (kind == 0 && count % 4 == 0)
      MPI_Type_dup(old.type, &type);
    else if (kind == 0)
      MPI_Type_contiguous(count, old.type, &type);
    else if (kind == 1 && large)
      MPI_Type_vector_c(count, length, stride, old.type, &type);
    else if (kind == 1)
      MPI_Type_vector(count, length, stride, old.type, &type);
    else if (kind == 2)
      MPI_Type_create_hvector(count, length, stride * (old.extent + count % 3),
                              old.type, &type);
    else if (kind == 3)
      MPI_Type_indexed(count, lengths.data(), starts.data(), old.type, &type);
    else if (kind == 4)
      MPI_Type_create_hindexed(count, lengths.data(), offsets.data(), old.type,
                               &type);
    else if (kind == 5)
      MPI_Type_create_indexed_block(count, length, starts.data(), old.type,
                                    &type);
    else if (kind == 6)
      MPI_Type_create_hindexed_block(count, length, offsets.data(), old.type,
                                     &type);
    else if (kind == 7)
      MPI_Type_create_resized(old.type, old.lower_bound - count % 3,
                              old.extent + count % 3 + length - 1, &type);
    else
      type = array(old, kind == 9, large, most > 4 ? 9 : 3);
    return type;
  }

  MPI_Datatype array(const Part &old, bool distributed, bool large, int most) {
    const int dimensions = between(1, 3);
    const int order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[3], parts[3], starts[3], ways[3], lengths[3], grid[3], ranks = 1;
    MPI_Count wide[3][3];
    for (int i = 0; i < dimensions; ++i) {
      wide[0][i] = sizes[i] = between(1, most);
      wide[1][i] = parts[i] = between(1, sizes[i]);
      wide[2][i] = starts[i] = between(0, sizes[i] - parts[i]);
      ways[i] = MPI_DISTRIBUTE_BLOCK + between(0, 2);
      lengths[i] = ways[i] == MPI_DISTRIBUTE_CYCLIC && between(0, 2) != 0
                       ? between(1, 3)
                       : MPI_DISTRIBUTE_DFLT_DARG;
      grid[i] = ways[i] == MPI_DISTRIBUTE_NONE || sizes[i] < 4 ? 1 : 2;
      ranks *= grid[i];
    }
    const int rank = between(0, ranks - 1);
    // An array's bounds are those of its elements only if these begin at 0.
    MPI_Datatype shifted, element, type;
    const MPI_Aint shift = -old.lower_bound;
    MPI_Type_create_hindexed_block(1, 1, &shift, old.type, &shifted);
    MPI_Type_create_resized(shifted, 0, old.extent, &element);
    if (distributed && large)
      MPI_Type_create_darray_c(ranks, rank, dimensions, wide[0], ways, lengths,
                               grid, order, element, &type);
    else if (distributed)
      MPI_Type_create_darray(ranks, rank, dimensions, sizes, ways, lengths,
                             grid, order, element, &type);
    else if (large)
      MPI_Type_create_subarray_c(dimensions, wide[0], wide[1], wide[2], order,
                                 element, &type);
    else
      MPI_Type_create_subarray(dimensions, sizes, parts, starts, order, element,
                               &type);
    MPI_Type_free(&shifted);
    MPI_Type_free(&element);
    return type;
  }

  MPI_Datatype structure(int depth) {
    const int count = between(1, depth == 1 ? 14 : 4);
    std::vector<Part> parts;
    std::vector<int> lengths, bytes;
    std::vector<MPI_Datatype> types;
    for (int index = 0; index < count; ++index) {
      types.push_back(parts.emplace_back(part(depth - 1)).type);
      lengths.push_back(between(index == 0 ? 1 : 0, 3));
      bytes.push_back(lengths.back() * static_cast<int>(parts.back().extent));
    }
    const std::vector<int> starts = starts_for(bytes);
    std::vector<MPI_Aint> offsets(count);
    for (int index = 0; index < count; ++index)
      offsets[index] = starts[index] - parts[index].lower_bound;
    MPI_Datatype type;
    MPI_Type_create_struct(count, lengths.data(), offsets.data(), types.data(),
                           &type);
    std::for_each(parts.begin(), parts.end(), drop);
    return type;
  }

  std::mt19937 engine_;
};
