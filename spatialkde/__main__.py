"""``python -m spatialkde``."""

from spatialkde.cli import main

if __name__ == "__main__":
    main()
