"""Which images there are and what they hold: inputs, truth tables, and the `public` data sets."""

from microcalc.datasets.gathering import gather
from microcalc.datasets.inputs import Input, read_inputs
from microcalc.datasets.truth import read_truth, write_truth

__all__ = ["Input", "gather", "read_inputs", "read_truth", "write_truth"]
