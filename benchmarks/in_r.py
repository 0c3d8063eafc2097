"""Run an R function on samples. It needs Rscript and the package ks (Debian's r-cran-ks)."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

SCRIPT = """
suppressMessages(library(ks))
samples <- array(readBin("{path}", "double", {size}), c({shape}))
for (i in seq_len(dim(samples)[3])) {{
  x <- drop(samples[, , i])
  start <- Sys.time()
  width <- {call}
  cat(sprintf("%.17g", c(as.numeric(Sys.time() - start, units = "secs"), width)), "\\n")
}}
"""


def in_r(call, samples):
    """Return the seconds and the result of a call on `x`, for samples of shape (count, n, d)."""
    count, n, d = samples.shape
    with tempfile.TemporaryDirectory() as folder:
        path, script = Path(folder, "samples"), Path(folder, "script.R")
        samples.transpose(0, 2, 1).tofile(path)
        shape = f"{n}, {d}, {count}"
        script.write_text(
            SCRIPT.format(path=path.as_posix(), size=samples.size, shape=shape, call=call)
        )
        printed = subprocess.run(["Rscript", script], capture_output=True, text=True, check=True)
    table = np.array([line.split() for line in printed.stdout.splitlines()], float)
    return table[:, 0], table[:, 1:].reshape(count, d, d)
