"""What happens to a ranker's keywords after the merge: they are watched, and retired or tidied by proposal."""
