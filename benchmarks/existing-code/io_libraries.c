// Writes a distributed array with parallel HDF5 and netCDF, in each of their
// main layouts, and reads a neighbour's part back.
// usage: io_libraries DIRECTORY
#include <hdf5.h>
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 96, COLUMNS = 10, STEPS = 3 }; // columns of each rank

static int rank, size;
static double values[ROWS][COLUMNS];

#define REQUIRE(condition)                                                     \
  ((condition) ? 0                                                             \
               : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition),      \
                  MPI_Abort(MPI_COMM_WORLD, 1)))
#define NC(call) REQUIRE((call) == NC_NOERR)

static double value_at(int owner, int step, int row, int column) {
  return step * 1e6 + row * 1e3 + owner * COLUMNS + column;
}

static void fill(int step) {
  for (int row = 0; row < ROWS; ++row)
    for (int column = 0; column < COLUMNS; ++column)
      values[row][column] = value_at(rank, step, row, column);
}

static void verify(int owner, int step) {
  for (int row = 0; row < ROWS; ++row)
    for (int column = 0; column < COLUMNS; ++column)
      REQUIRE(values[row][column] == value_at(owner, step, row, column));
}

static void move_columns(hid_t set, int owner, H5FD_mpio_xfer_t mode,
                         int writes) {
  const hsize_t start[] = {0, (hsize_t)owner * COLUMNS};
  const hsize_t count[] = {ROWS, COLUMNS};
  const hid_t memory = H5Screate_simple(2, count, NULL);
  const hid_t space = H5Dget_space(set), transfer = H5Pcreate(H5P_DATASET_XFER);
  H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
  H5Pset_dxpl_mpio(transfer, mode);
  const hid_t type = H5T_NATIVE_DOUBLE;
  REQUIRE((writes ? H5Dwrite(set, type, memory, space, transfer, values)
                  : H5Dread(set, type, memory, space, transfer, values)) >= 0);
  H5Pclose(transfer);
  H5Sclose(space);
  H5Sclose(memory);
}

static void use_hdf5(void) {
  const char *names[] = {"independent", "contiguous", "chunked", "compressed"};
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
  H5Pset_coll_metadata_write(access, 1);
  hid_t file = H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  const hsize_t whole[] = {ROWS, (hsize_t)size * COLUMNS};
  const hid_t space = H5Screate_simple(2, whole, NULL);
  for (int kind = 0; kind < 4; ++kind) {
    const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    if (kind >= 2)
      H5Pset_chunk(layout, 2, (hsize_t[]){20, 7});
    if (kind == 3)
      H5Pset_deflate(layout, 1);
    const hid_t set = H5Dcreate2(file, names[kind], H5T_NATIVE_DOUBLE, space,
                                 H5P_DEFAULT, layout, H5P_DEFAULT);
    fill(kind);
    move_columns(set, rank, kind ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT,
                 1);
    H5Dclose(set);
    H5Pclose(layout);
  }
  REQUIRE(H5Fclose(file) >= 0);

  file = H5Fopen("data.h5", H5F_ACC_RDONLY, access);
  for (int kind = 0; kind < 4; ++kind) {
    const hid_t set = H5Dopen2(file, names[kind], H5P_DEFAULT);
    move_columns(set, (rank + 1) % size, H5FD_MPIO_COLLECTIVE, 0);
    verify((rank + 1) % size, kind);
    H5Dclose(set);
  }
  REQUIRE(H5Fclose(file) >= 0);
  H5Sclose(space);
  H5Pclose(access);
}

// The classic formats go through PnetCDF, and netCDF-4 through HDF5.
static void use_netcdf(const char *name, int format) {
  int file, dimensions[3], variable;
  NC(nc_create_par(name, format, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
  NC(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
  NC(nc_def_dim(file, "row", ROWS, &dimensions[1]));
  NC(nc_def_dim(file, "column", (size_t)size * COLUMNS, &dimensions[2]));
  NC(nc_def_var(file, "heat", NC_DOUBLE, 3, dimensions, &variable));
  NC(nc_enddef(file));
  NC(nc_var_par_access(file, variable, NC_COLLECTIVE));
  const size_t count[] = {1, ROWS, COLUMNS};
  for (int step = 0; step < STEPS; ++step) {
    fill(step);
    const size_t start[] = {step, 0, (size_t)rank * COLUMNS};
    NC(nc_put_vara_double(file, variable, start, count, values[0]));
  }
  NC(nc_close(file));

  NC(nc_open_par(name, NC_NOWRITE, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
  NC(nc_var_par_access(file, variable, NC_COLLECTIVE));
  const size_t start[] = {1, 0, (size_t)(rank + 1) % size * COLUMNS};
  NC(nc_get_vara_double(file, variable, start, count, values[0]));
  verify((rank + 1) % size, 1);
  NC(nc_close(file));
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  REQUIRE(argc == 2 && chdir(argv[1]) == 0);
  use_hdf5();
  use_netcdf("modern.nc", NC_NETCDF4);
  use_netcdf("classic.nc", NC_64BIT_DATA);
  MPI_Finalize();
}
