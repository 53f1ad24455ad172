"""The kind of proposal that edits an agent's harness, and rests on the eval or, where there is none, on nothing."""
