"""Export: findings as DICOM objects that join the study of the image they describe."""

from microcalc.results.dicom.writer import write_dicom_results

__all__ = ["write_dicom_results"]
