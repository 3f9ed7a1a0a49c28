"""Writes OpenMC's input to the current directory: neutrons that diffuse out of a slab.

    slab_openmc.py even|uneven

A thin slab gives many short histories. Near the face of a thick one, a few histories are far longer
than the rest, so that the busier rank changes from batch to batch.
"""

import sys

import numpy  # type: ignore[import-not-found,unused-ignore]
import openmc  # type: ignore[import-not-found]

thickness, depth, particles = {"even": (10, 5, 1000), "uneven": (120, 12, 40)}[sys.argv[1]]

groups = openmc.mgxs.EnergyGroups([0.0, 2.0e7])
scatterer = openmc.XSdata("scatterer", groups)
scatterer.order = 0
scatterer.set_total([1.0])
scatterer.set_absorption([0.0])
scatterer.set_scatter_matrix(numpy.ones((1, 1, 1)))
library = openmc.MGXSLibrary(groups)
library.add_xsdata(scatterer)
library.export_to_hdf5("sections.h5")

material = openmc.Material()
material.set_density("macro", 1.0)
material.add_macroscopic("scatterer")
faces = [openmc.XPlane(x, boundary_type="vacuum") for x in (0, thickness)]
model = openmc.Model(openmc.Geometry([openmc.Cell(fill=material, region=+faces[0] & -faces[1])]))
model.materials = openmc.Materials([material])
model.materials.cross_sections = "sections.h5"
model.settings = openmc.Settings(
    run_mode="fixed source",
    energy_mode="multi-group",
    batches=200,
    particles=particles,
    source=openmc.IndependentSource(space=openmc.stats.Point((depth, 0, 0))),
    output={"summary": False, "tallies": True},
)
tally = openmc.Tally()
tally.scores = ["flux"]
model.tallies = openmc.Tallies([tally])
model.export_to_model_xml()
