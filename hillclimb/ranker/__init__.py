"""The ranker loop: find the items that a ranker sorts wrongly, change its keywords, and replay the change."""
