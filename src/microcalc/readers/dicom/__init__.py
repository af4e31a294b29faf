"""DICOM, from a file or from a pydicom dataset."""

from microcalc.readers.dicom.image import Image

__all__ = ["Image"]
