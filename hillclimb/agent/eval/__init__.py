"""Run the user's eval on two versions of a harness, under a judge that cannot change."""
