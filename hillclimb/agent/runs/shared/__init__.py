"""What several formats need. Nothing here recognises a file."""
