"""Import the outcomes of many runs from a table, as feedback."""
