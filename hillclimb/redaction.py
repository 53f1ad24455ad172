"""Remove secrets and personal details from text."""
