"""Outlining and measuring single calcifications, on the stored pixels."""
