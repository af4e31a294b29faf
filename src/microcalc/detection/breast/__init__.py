"""Finding the breast among air, labels, blank margins and speckle."""
