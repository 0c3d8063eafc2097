"""Kernels: the table, the forms made from it, and each as a probability law."""

from spatialkde.core.kernels.forms import kernel_form
from spatialkde.core.kernels.table import (
    KERNELS,
    ROUND_OFF,
    Kernel,
    kernel_named,
    triangular_ending_at,
)

__all__ = ["KERNELS", "ROUND_OFF", "Kernel", "kernel_form", "kernel_named", "triangular_ending_at"]
