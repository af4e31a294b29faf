"""Tables in and out: lists of images, truth, and (in `public`) the truth of public data sets."""

from microcalc.datasets.truth import Input, read_inputs, read_truth, write_truth

__all__ = ["Input", "read_inputs", "read_truth", "write_truth"]
