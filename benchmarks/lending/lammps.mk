# Run by build-lammps in a directory that holds the chosen sources of LAMMPS.

export MPICH_CXX = clang++
FLAGS = -std=c++11 -w -fPIC -fopenmp -DLMP_OPENMP -DMPICH_SKIP_MPICXX -DLAMMPS_OMP_COMPAT=4 -I. -Iunused
OBJECTS = $(patsubst %.cpp,%.o,$(wildcard *.cpp))
# Only these run in a time step. The rest is not optimized, which halves the build.
HOT = $(patsubst %.cpp,%.o,$(wildcard *_omp.cpp)) thr_data.o atom.o atom_vec.o comm.o \
  comm_brick.o domain.o fix_nve.o modify.o my_page.o nbin.o nbin_standard.o neighbor.o \
  neigh_list.o npair.o pair.o pair_lj_cut.o npair_half_bin_atomonly_newton.o timer.o verlet.o

compiled: $(OBJECTS)
	touch $@

$(filter-out $(HOT),$(OBJECTS)): %.o: %.cpp O0.pch
	mpicxx $(FLAGS) -O0 -include-pch O0.pch -c $< -o $@

$(HOT): %.o: %.cpp O2.pch
	mpicxx $(FLAGS) -O2 -include-pch O2.pch -c $< -o $@

%.pch: lmpgitversion.h lmpinstalledpkgs.h
	mpicxx $(FLAGS) -$* -fpch-instantiate-templates -x c++-header -c pointers.h -o $@

lmpgitversion.h:
	$(MAKE) -f $(UPSTREAM)/Makefile gitversion

lmpinstalledpkgs.h:
	echo 'const char *LAMMPS_NS::LAMMPS::installed_packages[] = {"OPENMP", nullptr};' >$@
