"""Times Gaussian models beside SciPy and bnlearn: gaussian.py BENCHMARK DATA_FOLDER. Prints a Markdown table."""
import shutil
import subprocess
import sys
import tempfile
import time

import numpy as np
import scipy.sparse as sparse
from scipy.sparse.linalg import splu

binary, data = sys.argv[1:]
SEARCH = """library(bnlearn); d <- read.csv(commandArgs(TRUE), stringsAsFactors = TRUE)
d[] <- lapply(d, function(x) if (is.integer(x)) as.numeric(x) else x)
t <- median(replicate(3, system.time(g <<- hc(d))[[3]])); cat(1000 * t, format(score(g, d), nsmall = 2))"""


def ours(*arguments):
    lines = subprocess.check_output([binary, *map(str, arguments)], text=True).splitlines()
    return {name: [float(x) for x in figures] for name, *figures in map(str.split, lines)}


print("| work | sepset (ms) | peer (ms) | ratio | agreement |\n|---|---|---|---|---|")
for side in (100, 1000):
    path = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side)).tolil()
    path[0, 0] = path[-1, -1] = 1
    precision = (sparse.kronsum(path, path) + 0.01 * sparse.eye(side * side)).tocsc()
    start = time.perf_counter()
    factors = splu(precision, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    mean = factors.solve(np.sin(np.arange(side * side)))[0]
    theirs = 1000 * (time.perf_counter() - start)
    own = ours("grid", side)
    print(f"| {side}x{side} grid, mean; SciPy's SuperLU | {own['mean'][0]:.0f} | {theirs:.0f} | "
          f"{theirs / own['mean'][0]:.1f} | {own['mean'][1]:.6g}, {mean:.6g} |")
    print(f"| the same planned; with all variances | {own['mean_again'][0]:.0f}; {own['variances'][0]:.0f} | | | |")

with tempfile.NamedTemporaryFile(suffix=".csv") as wide:
    random = np.random.default_rng(1)
    rows = random.normal(size=(5000, 50))
    for child in range(2, 50):
        rows[:, child] += rows[:, random.choice(child, 2, replace=False)] @ random.uniform(-0.8, 0.8, 2)
    np.savetxt(wide.name, rows, delimiter=",", header=",".join(f"x{i}" for i in random.permutation(50)), comments="")
    tables = {name: f"{data}/sets/bnlearn/{name}.csv" for name in ("gaussian.test", "clgaussian.test")}
    for name, file in {**tables, "50 columns": wide.name}.items() if shutil.which("Rscript") else ():
        own, score = ours("learn", file)["hill_climbing"]
        theirs, their_score = map(float, subprocess.check_output(["Rscript", "-e", SEARCH.replace("\n", "; "), file]).split())
        print(f"| hill climbing, {name}; bnlearn | {own:.2f} | {theirs:.0f} | {theirs / own:.0f} | BIC {score:.2f}, {their_score:.2f} |")
