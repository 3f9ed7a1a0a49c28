"""The least that a job does in Python; the driver times it from launch to exit."""

import importlib
import sys

world = importlib.import_module("mpi4py.MPI").COMM_WORLD
sys.stdout.write(f"one of {world.allreduce(1)} ranks\n")
