"""Guards: the file that holds them, the matcher, and the hook that enforces them."""

MARK = "Stopped by the hillclimb guard"  # how a later session's record shows that one fired
