"""Fuzz one parser: `python -m tests.fuzz TARGET SECONDS`, after `pip install atheris`.

A failing input is saved in the temporary folder. Fix the fault, and add the input to SEEDS.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["app"]):
    from tests.fuzz.targets import SEEDS


def main(name, seconds):
    target = {each.__name__: each for each in SEEDS}[name]
    corpus = Path(tempfile.gettempdir(), f"podplan-fuzz-{name}")
    corpus.mkdir(exist_ok=True)
    for index, seed in enumerate(SEEDS[target]):
        (corpus / f"seed-{index}").write_bytes(seed)
    options = [f"-max_total_time={int(seconds)}", "-timeout=10", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], str(corpus), *options], target)
    atheris.Fuzz()


main(*sys.argv[1:])
