"""Modes, and the points that climb to each.

`slopes` measures a sum of kernels around a point, `landscape` does so for a folded density, `climb`
walks up it, and `search` finds all its summits. `basins` splits a raster among its peaks.
"""
