"""Map London's hire bicycles to london.tif and london.png, in the current folder."""

import spatialkde

docks = spatialkde.datasets.london_cycle_hire()
surface = docks.kde.heatmap(radius="700 m", weights="nbikes")
print(surface)

surface.to_file("london.tif")
ax = surface.plot()
ax.set_title("Hire bicycles at London's docks")
ax.figure.savefig("london.png", dpi=110, bbox_inches="tight")
