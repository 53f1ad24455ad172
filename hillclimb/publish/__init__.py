"""Turn a proved change into a record, a branch and a pull request."""
