"""Edit the keywords of a classifier as its owner wrote it, without understanding its code.

A reader turns the file into texts and series (`syntax`). `slots` lists every way to put one more keyword among them,
`probe` runs the classifier to learn which of those work, and `editor` writes real keywords the same way.
"""
