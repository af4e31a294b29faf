"""Making a model from labelled images and planted clusters."""
