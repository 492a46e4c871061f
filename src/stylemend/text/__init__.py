"""Pages and spreadsheets in which users' text stays text."""
