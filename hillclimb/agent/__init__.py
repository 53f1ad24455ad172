"""The agent loop: find what went wrong in its runs, change its harness, and prove that on its eval."""
