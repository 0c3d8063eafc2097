"""Arrays in, arrays out. Nothing here knows a CRS, a frame or a file."""
