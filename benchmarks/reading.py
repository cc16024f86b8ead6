"""How often generated bodies are misread, and whether the reading says so: `python benchmarks/reading.py [SEED]`"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
import generated_bodies as bodies  # noqa: E402

OF_EACH_KIND = 20


def main(first):
    counts = {"as built": Counter(), "disguised": Counter()}
    for kind, seed in product(bodies.KINDS, range(first, first + OF_EACH_KIND)):
        built = bodies.generate(kind, seed)
        for label, body in zip(counts, (built, bodies.disguised(built, np.random.default_rng(seed))), strict=True):
            anatomy, bones = body.read()
            counts[label][
                "wrong" if body.faults(anatomy, bones) else "right", "unsure" if anatomy.doubt else "sure"
            ] += 1
    for label, found in counts.items():
        print(f"{label}:", ", ".join(f"{count} {' and '.join(outcome)}" for outcome, count in sorted(found.items())))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3000)
