"""The ground: where rows lie, what distances mean, and the maps that follow."""
