"""The three steps of a pass, and what passes between them."""
