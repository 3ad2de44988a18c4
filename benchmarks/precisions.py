"""Scan the same files at each precision that this machine has, and compare time, decisions and AUC with fp32's.

    python benchmarks/precisions.py SHEET [--every N]

SHEET is a label sheet, which may have a column `task`. Times are of the whole command, with no cache.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.metrics import roc_auc_score

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
AVX2 = NO_GPU | {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
MACHINES = (NO_GPU | {"FAKESIFT_FP32": "1"}, AVX2, NO_GPU | {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"}, NO_GPU, {})
_PRECISION = "from fakesift.features.hardware import fastest_precision; print(fastest_precision())"


def scanned(paths: list[str], environment: dict[str, str]) -> tuple[list[dict], float]:
    command = [sys.executable, "-m", "fakesift_services", "scan", *paths, "--json", "--no-cache"]
    started = time.perf_counter()
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    reports = {report["path"]: report for report in map(json.loads, lines)}
    return [reports[path] for path in paths], time.perf_counter() - started


def scores(reports: list[dict]) -> np.ndarray:
    return np.array([0.5 if report["score"] is None else report["score"] for report in reports])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth file")
    given = parser.parse_args()
    with given.sheet.open(newline="") as sheet:
        rows = list(csv.DictReader(sheet))[:: given.every]
    paths = [str(given.sheet.parent / row["path"]) for row in rows]
    fake, tasks = np.array([row["label"] != "real" for row in rows]), np.array([row.get("task", "") for row in rows])

    reference, seen = None, set()
    for machine in MACHINES:
        environment = os.environ | machine
        if (name := subprocess.check_output([sys.executable, "-c", _PRECISION], env=environment, text=True)) in seen:
            continue
        seen.add(name)
        reports, seconds = scanned(paths, environment)
        reference = reference or reports
        same = sum(one["decision"] == other["decision"] for one, other in zip(reports, reference, strict=True))
        gaps = abs(logit(scores(reports)) - logit(scores(reference)))
        print(f"{name.strip()}: {seconds:.0f} s, {same} of {len(rows)} decisions as in fp32 ({same / len(rows):.1%})")
        print(f"  Log-odds differ by a median of {np.median(gaps):.3f}, and at most {gaps.max():.2f}")
        aucs = (
            f"{task} {roc_auc_score(fake[tasks == task], scores(reports)[tasks == task]):.4f}"
            for task in sorted({*tasks})
        )
        print("  AUC:", ", ".join(aucs), flush=True)


if __name__ == "__main__":
    main()
