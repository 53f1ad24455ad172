"""The keyword miner. `mine.mine` is the way in; index, candidates, precision and plan need NumPy."""
