"""Results for people: text, plots and the report."""
