"""Time RIPPER on a labelled set, for comparison with a whole climb on it.

    pip install wittgenstein==0.3.5
    python benchmarks/ripper.py DATA.jsonl

Fits one bucket against the rest, on that bucket's 40 best word 1- to 3-grams, using 70% of the items.
Each line of the data has `title`, `text` and `human`.
"""

import json
import random
import re
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd
import wittgenstein

FEATURES = 40


def grams(row: dict[str, str]) -> set[str]:
    words = re.findall(r"\w+", f"{row['title']} {row['text']}".casefold())
    return {" ".join(words[start : start + size]) for size in (1, 2, 3) for start in range(len(words) - size + 1)}


def main() -> None:
    warnings.simplefilter("ignore")
    rows = [json.loads(line) for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()]
    rows = random.Random(0).sample(rows, len(rows) * 7 // 10)
    wall, processor = time.monotonic(), time.process_time()
    texts = [grams(row) for row in rows]
    overall, rules = Counter(gram for text in texts for gram in text), 0
    for bucket in sorted({row["human"] for row in rows}):
        inside = Counter(gram for text, row in zip(texts, rows, strict=True) if row["human"] == bucket for gram in text)
        # Right moves times precision.
        best = sorted(inside, key=lambda gram: (-(inside[gram] ** 2) / overall[gram], gram))[:FEATURES]
        table = pd.DataFrame({gram: [gram in text for text in texts] for gram in best})
        learner = wittgenstein.RIPPER(random_state=0)
        learner.fit(table, [row["human"] == bucket for row in rows], pos_class=True)
        rules += len(learner.ruleset_.rules)
    seconds = {"wall": round(time.monotonic() - wall, 1), "processor": round(time.process_time() - processor, 1)}
    print(json.dumps({**seconds, "rules": rules}))


if __name__ == "__main__":
    main()
