"""The findings that are no clusters: arteries, coarse calcifications and foreign objects."""
