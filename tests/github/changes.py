"""Commits to the base that put the sample's proposal out of date."""

from tests.support import RANKER, sample_files

ORIGINAL = {RANKER: sample_files()[RANKER]}
# The proposal is still worth making, but its proof is of another ranker.
EDITED = {RANKER: ORIGINAL[RANKER].replace("regression", "regression, segfault")}
# A person has taught the ranker by hand what the proposal would have taught it.
FIXED = {RANKER: ORIGINAL[RANKER] + "  - bucket: no-action\n    any: [sticky header, earlier change, size prop]\n"}
