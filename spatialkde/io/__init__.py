"""Tables and vector files in; rasters and pictures out."""
