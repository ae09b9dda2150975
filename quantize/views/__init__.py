"""Results laid out for people: the report, the contact sheet and the notebook."""
