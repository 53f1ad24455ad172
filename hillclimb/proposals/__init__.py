"""A proved change on its way to a person: its record, its branch, and what became of it."""
