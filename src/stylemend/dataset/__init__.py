"""From photos to a test set: collect, detect, align, measure, filter and select."""
