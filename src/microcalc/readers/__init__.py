"""Images in: PGM, PNG, TIFF, JPEG and DICOM, told apart by their content."""

from microcalc.readers.blame import quietly
from microcalc.readers.folders import find_images
from microcalc.readers.formats import is_dicom
from microcalc.readers.reading import Header, read, read_header

__all__ = ["Header", "find_images", "is_dicom", "quietly", "read", "read_header"]
