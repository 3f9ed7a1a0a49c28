// A type that a rank makes reaches MPICH only when a process-level call needs
// it, and is then the same as one that MPICH has made.
// RUN: %weftxx %s -o %t
// RUN: %weftrun -n 2 -t 2 %t | FileCheck %s
// CHECK: done on 4 ranks

#include "Inputs/random_types.h"
#include "scenarios.h"

#include <array>

enum { TYPES = 500 };

static MPI_Comm processes, ring;

static bool is_in_mpich(MPI_Datatype type) { return type < 0; }

static std::array<MPI_Aint, 5> bounds_of(MPI_Datatype type) {
  std::array<MPI_Aint, 5> bounds{};
  int size;
  MPI_Type_size(type, &size);
  bounds[0] = size;
  MPI_Type_get_extent(type, &bounds[1], &bounds[2]);
  MPI_Type_get_true_extent(type, &bounds[3], &bounds[4]);
  return bounds;
}

// All that MPI_Type_get_contents tells, down to the predefined types.
static void decode(MPI_Datatype type, std::vector<MPI_Count> &all) {
  MPI_Count lengths[4];
  int combiner;
  MPI_Type_get_envelope_c(type, &lengths[0], &lengths[1], &lengths[2],
                          &lengths[3], &combiner);
  all.push_back(combiner == MPI_COMBINER_NAMED ? type : combiner);
  if (combiner == MPI_COMBINER_NAMED)
    return;
  std::vector<int> integers(lengths[0]);
  std::vector<MPI_Aint> addresses(lengths[1]);
  std::vector<MPI_Count> counts(lengths[2]);
  std::vector<MPI_Datatype> parts(lengths[3]);
  MPI_Type_get_contents_c(type, lengths[0], lengths[1], lengths[2], lengths[3],
                          integers.data(), addresses.data(), counts.data(),
                          parts.data());
  all.insert(all.end(), integers.begin(), integers.end());
  all.insert(all.end(), addresses.begin(), addresses.end());
  all.insert(all.end(), counts.begin(), counts.end());
  for (MPI_Datatype part : parts) {
    const std::size_t before = all.size();
    decode(part, all);
    if (all.size() > before + 1 || all.back() == MPI_COMBINER_DUP)
      MPI_Type_free(&part);
  }
}

static void same_as_mpichs(const std::vector<MPI_Datatype> &mpichs, int rank) {
  int lazy = 0;
  for (int seed = rank; seed < TYPES; seed += 4) {
    MPI_Datatype type = RandomTypes(seed).next();
    lazy += !is_in_mpich(type);
    EXPECT(is_in_mpich(mpichs[seed]));
    EXPECT(bounds_of(type) == bounds_of(mpichs[seed]));
    std::vector<MPI_Count> found, expected;
    decode(type, found);
    decode(mpichs[seed], expected);
    EXPECT(found == expected);
    EXPECT(MPI_Type_f2c(MPI_Type_c2f(type)) == type);
    MPI_Type_free(&type);
    EXPECT(type == MPI_DATATYPE_NULL);
  }
  EXPECT(lazy > TYPES / 4 / 5);
}

static MPI_Datatype every_other(void) {
  MPI_Datatype type;
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  EXPECT(!is_in_mpich(type));
  return type;
}

static void mistakes_are_reported(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const auto class_of = [](int code) {
    return MPI_Error_class(code, &code), code;
  };
  MPI_Datatype type, freed;
  EXPECT_EQUAL(class_of(MPI_Type_vector(-1, 1, 2, MPI_INT, &type)),
               MPI_ERR_COUNT);
  MPI_Type_contiguous(2, MPI_INT, &type);
  int values[3] = {};
  EXPECT_EQUAL(class_of(MPI_Send(values, 1, type, 0, 0, WORLD)), MPI_ERR_TYPE);
  MPI_Type_commit(&type);
  int position = 0;
  EXPECT_EQUAL(class_of(MPI_Pack(values, 1, type, values + 2, sizeof(int),
                                 &position, WORLD)),
               MPI_ERR_TRUNCATE);
  freed = type;
  MPI_Type_free(&type);
  EXPECT_EQUAL(class_of(MPI_Send(values, 1, freed, 0, 0, WORLD)), MPI_ERR_TYPE);
  EXPECT_EQUAL(class_of(MPI_Type_free(&freed)), MPI_ERR_TYPE);
}

static MPI_Datatype shown;

static void add(void *in, void *inout, int *, MPI_Datatype *type) {
  shown = *type;
  for (const int i : {0, 2})
    static_cast<int *>(inout)[i] += static_cast<int *>(in)[i];
}

static int note(MPI_Datatype type, int, void *, void *) {
  shown = type;
  return MPI_SUCCESS;
}

// Each call is the first to need its type. The types outlive their region.
static void process_level_calls(std::array<MPI_Datatype, 6> types) {
  const Place me = place_in(processes);
  const int out[6] = {me.rank, -1, 10, me.rank, -1, 10};
  int in[6] = {};
  MPI_Status status;
  MPI_Sendrecv(out, 1, types[0], me.next, 0, in, 1, types[0], me.next, 0,
               processes, &status);
  EXPECT(in[0] == me.next && in[1] == 0 && in[2] == 10);
  EXPECT_EQUAL(count_in(&status, types[1]), 1);

  MPI_Op op;
  MPI_Op_create(add, 1, &op);
  MPI_Allreduce(out, in, 1, types[1], op, processes);
  EXPECT(in[0] == 1 && in[2] == 20 && shown == types[1]);
  MPI_Op_free(&op);

  const int ones[2] = {1, 1}, offsets[2] = {0, 3 * sizeof(int)};
  MPI_Alltoallw(out, ones, offsets, &types[2], in, ones, offsets, &types[2],
                processes);
  EXPECT(in[0] == 0 && in[3] == 1 && in[4] == 0 && in[5] == 10);

  const MPI_Aint wide[2] = {0, 3 * sizeof(int)};
  MPI_Neighbor_alltoallw(out, ones, wide, &types[4], in, ones, wide, &types[4],
                         ring);
  EXPECT(in[0] == me.next && in[3] == me.next);

  int keyval;
  const MPI_Datatype first = types[0];
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, note, &keyval, nullptr);
  MPI_Type_set_attr(first, keyval, nullptr);
  for (MPI_Datatype &type : types)
    MPI_Type_free(&type);
  EXPECT(shown == first);
  MPI_Type_free_keyval(&keyval);
}

int main(void) {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_dup(WORLD, &processes);
  const int two = 2, periodic = 1;
  MPI_Cart_create(WORLD, 1, &two, &periodic, 0, &ring);
  std::vector<MPI_Datatype> mpichs(TYPES);
  for (int seed = 0; seed < TYPES; ++seed)
    mpichs[seed] = RandomTypes(seed).next();
  std::array<MPI_Datatype, 6> types;
#pragma omp parallel mpi
  {
    same_as_mpichs(mpichs, place_in(WORLD).rank);
#pragma omp single
    mistakes_are_reported();
#pragma omp single
    std::generate(types.begin(), types.end(), every_other);
    report_rank_done();
  }
  process_level_calls(types);
  for (MPI_Datatype &type : mpichs)
    MPI_Type_free(&type);
  return finish_job();
}
