"""The ranker loop: find a blind spot, mine keywords, replay."""
