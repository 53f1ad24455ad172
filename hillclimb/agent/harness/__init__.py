"""The structure of harness files: what they import, which agent reads them, and what an edit must not break."""
