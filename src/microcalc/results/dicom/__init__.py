"""Export: findings as DICOM objects that join the study of the image they describe."""

from microcalc.results.dicom.writer import View, write_dicom_results, write_study_report

__all__ = ["View", "write_dicom_results", "write_study_report"]
