"""git, through commands that leave the work tree, the index and HEAD alone."""
