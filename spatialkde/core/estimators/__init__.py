"""Densities that are fitted to samples, behind one interface."""
