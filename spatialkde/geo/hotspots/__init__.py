"""Hotspots: a map's `peaks`, ranked and outlined; what each holds; and its `stability`."""
