"""The loops over pixels, cells and points that the stages are made of."""
