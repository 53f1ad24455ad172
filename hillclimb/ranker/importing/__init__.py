"""Turn what a team already has, its issues or a spreadsheet, into a ranker loop's traces."""
