"""From photos to a test set: sources, filters, selection and the manifest."""
