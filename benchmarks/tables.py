"""Runs the measurements one at a time and prints them as Markdown tables. Started by benchmarks/run."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from shutil import which
from statistics import geometric_mean, median

NATIVE = "build/native/bin/benchmark_exact"
PLAIN = "build/plain/bin/benchmark_exact"
PYAGRUM = [sys.executable, "benchmarks/peers/pyagrum_exact.py"]
PEER_SECONDS = 60
CASES = 200
ORDER_STEPS = "5e9"

# The smallest total clique size known beforehand, where there is one.
NETWORKS = {
    "alarm": 996, "hepar2": None, "win95pts": None, "hailfinder": 9406, "insurance": 23880, "pathfinder": 182641,
    "andes": 218894, "pigs": 525393, "water": 3028305, "mildew": 3400464, "munin2": 2069659, "diabetes": 9825960,
    "munin4": 9009093, "barley": 17140796, "link": 24388570, "munin1": 86754458,
}


def measure(*command, timeout=None):
    """A measurement's JSON, or None if it ran out of time or memory or was refused."""
    try:
        done = subprocess.run([str(word) for word in command], capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return None
    return json.loads(done.stdout) if done.returncode == 0 else None


def row(*cells):
    print("| " + " | ".join(f"{c:,.0f}" if isinstance(c, float) and c >= 100 else f"{c:.3g}" if isinstance(c, float)
                            else str(c) for c in cells) + " |", flush=True)


def header(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def faster_peer(mode, model, cases):
    runs = [measure(*PYAGRUM, mode, engine, model, cases, timeout=PEER_SECONDS)
            for engine in ("LazyPropagation", "ShaferShenoyInference")]
    runs = [run for run in runs if run]
    shared = min((len(run["ms"]) for run in runs), default=0)
    return min(runs, key=lambda run: median(run["ms"][:shared]), default=None)


def write_cases(model, evidence):
    path = Path(f"build/native/{model.stem}.{evidence}.csv")
    path.write_bytes(subprocess.check_output([NATIVE, "cases", model, evidence, str(CASES)]))
    return path


def compare(title, mode, evidence, models):
    header(title, "network", "pyAgrum (ms)", "sepset (ms)", "ratio", "-O2 (ms)", "2 threads (ms)", "pyAgrum (MB)", "sepset (MB)")
    ratios = []
    for model in models:
        cases = write_cases(model, evidence)
        peer = faster_peer(mode, model, cases)
        ours = [measure(program, mode, model, cases, threads) for program, threads in ((NATIVE, 1), (PLAIN, 1), (NATIVE, 2))]
        # Medians are taken over the cases that everyone reached.
        count = min(len(run["ms"]) for run in ours + [peer] if run)
        native, plain, threaded = (median(run["ms"][:count]) for run in ours)
        if not peer:
            row(model.stem, "failed", native, "", plain, threaded, "", ours[0]["peak_mb"])
            continue
        for run in ours:
            for theirs, own in zip(peer["checksums"], run["checksums"]):
                assert abs(theirs - own) < 1e-5 * max(1, own), f"{model.stem}: the answers differ"
        peer_ms = median(peer["ms"][:count])
        ratios.append(peer_ms / native)
        version = peer["version"]
        row(model.stem, peer_ms, native, ratios[-1], plain, threaded, peer["peak_mb"], ours[0]["peak_mb"])
    if ratios:
        print(f"\nAgainst pyAgrum {version}: geometric mean {geometric_mean(ratios):.0f}x, least {min(ratios):.0f}x.")


def networks(models, _):
    compare("Repeated queries, a fresh fifth observed", "repeated", "fifth", models)
    compare("Repeated queries, leaves observed", "repeated", "leaves", models)
    compare("Planning and the first query, leaves observed", "first", "leaves", models)


def orders(models, _):
    header("Total clique size", "network", "known", "default search", "long search", "its seconds", "ratio to known")
    for model in models:
        if known := NETWORKS[model.stem]:
            default, searched = (measure(NATIVE, "order", model, steps) for steps in (0, ORDER_STEPS))
            row(model.stem, float(known), default["clique_entries"], searched["clique_entries"], searched["ms"][0] / 1000,
                searched["clique_entries"] / known)


def uai(_, models):
    header("UAI 2014: planning and all marginals", "model", "sepset (ms)", "MB")
    for model in models:
        ours = measure(NATIVE, "first", model, f"{model}.evid")
        row(model.stem, *((median(ours["ms"]), ours["peak_mb"]) if ours else ("refused", "")))


def batch(models, _):
    header("Batches, a fresh fifth observed in each row (microseconds a case)", "network", "pyAgrum", "single queries",
           "batch", "ratio to pyAgrum", "2 threads", "float", "float, 2 threads", "-O2", "log P(e)", "MPE")
    sampling = []
    for model in models:
        ours, plain = (measure(f"build/{build}/bin/benchmark_batch", model) for build in ("native", "plain"))
        double, single = ours["double"], ours["float"]
        peer = 1000 * median(faster_peer("repeated", model, write_cases(model, "fifth"))["ms"]) if model.stem == "alarm" else ""
        row(model.stem, peer, double["single"], double["marginals"][0], peer and peer / double["marginals"][0],
            double["marginals"][1], *single["marginals"], plain["double"]["marginals"][0], double["log_evidence"], double["mpe"])
        sampling.append((model.stem, *double["forward"], *single["forward"], plain["double"]["forward"][0], double["posterior"]))
    header("Sampling (microseconds a row)", "network", "forward", "2 threads", "float", "float, 2 threads", "-O2", "posterior")
    for cells in sampling:
        row(*cells)
    peer = which("Rscript") and measure("Rscript", "benchmarks/peers/bnlearn_sampling.R", models[0])
    print(f"\nbnlearn {peer['version']} on {models[0].stem}: {peer['us']:.3g} microseconds a row." if peer
          else "\nFor bnlearn's figure, put an Rscript that has it on PATH.")


def queries(models, _):
    header("Further queries, leaves observed (milliseconds)", "network", "marginals", "MPE", "100 best", "marginal MAP", "gradient", "sensitivity")
    for model in models:
        row(model.stem, *measure("build/native/bin/benchmark_queries", model).values())


def approximate(*_):
    columns = {"bp": "BP", "max_bp": "max-product", "gibbs": "Gibbs", "mean_field": "mean field", "trws": "TRW-S", "graph_cut": "graph cut"}
    header("Approximate engines (nanoseconds a variable and sweep)", "model", *columns.values(), "PyMaxflow", "build", "bytes with BP")
    os.environ["SEPSET_WRITE_UAI"] = "build/native/grid.uai"
    for build, kind, side in (("native", "ising", 100), ("native", "ising", 316), ("native", "ising", 1000), ("plain", "ising", 100),
                              ("native", "potts", 64), ("native", "potts", 200), ("plain", "potts", 64)):
        own = measure(f"build/{build}/bin/benchmark_approximate", kind, side)
        peer = measure(sys.executable, "benchmarks/peers/pymaxflow_cut.py", os.environ["SEPSET_WRITE_UAI"]) if kind == "ising" else {}
        assert not peer or abs(peer["least_energy"] / own["least_energy"] - 1) < 1e-9
        times = [*(own.get(key) for key in columns), peer.get("graph_cut"), 1000 * own["build_ms"]]
        row(f"{kind} {side} x {side}" + ", `-O2`" * (build == "plain"), *(1000 * time / side**2 if time else "" for time in times),
            own["bytes_after_bp"] / side**2)


def accuracy(_, models):
    subprocess.run([sys.executable, "benchmarks/accuracy.py", "build/native/bin/sepset", models[0].parent.parent], check=True)


def learning(models, _):
    program, rows, gapped = "build/native/bin/benchmark_learning", "build/native/rows.csv", "build/native/gapped.csv"
    bnlearn = ["Rscript", "benchmarks/peers/bnlearn_search.R"]
    pyagrum = [sys.executable, "benchmarks/peers/pyagrum_learning.py"]

    def peer(model, count, *command):
        try:
            time, arcs = subprocess.run(command, capture_output=True, timeout=PEER_SECONDS, check=True).stdout.split(b"\n", 1)
        except (subprocess.SubprocessError, FileNotFoundError):
            return None
        judged = subprocess.run([program, model, count, "judge"], input=arcs, capture_output=True)
        return {"ms": float(time), **(json.loads(judged.stdout) if judged.returncode == 0 else {})}

    def cell(result):
        shapes = {"ms": "{:,.0f}", "bic": "{:+,.0f}", "shd": "{:,}"}
        return " / ".join(shapes[key].format(result[key]) for key in shapes if key in result) if result else "no answer"

    header("Structure: milliseconds / BIC above the true graph's / SHD", "network", "default", "hill climbing", "tabu", "GES", "PC",
           "bnlearn: hill climbing", "tabu", "PC", "pyAgrum: hill climbing")
    for name, count in (("link", "5000"), ("pigs", "5000"), ("andes", "5000"), ("hepar2", "20000"), ("alarm", "20000")):
        model = models[0].with_name(f"{name}.bif")
        measure(program, model, count, "write", rows, gapped)
        own = [measure(program, model, count, task, timeout=PEER_SECONDS) for task in ("default", "hc", "tabu", "ges", "pc")]
        theirs = [peer(model, count, *bnlearn, task, rows) for task in ("hc", "tabu", "pc")]
        row(name, *map(cell, [*own, *theirs, peer(model, count, *pyagrum, "hc", model, rows)]))
    measure(program, model, 2000, "write", rows, gapped)
    header("EM on alarm (microseconds a row and iteration)", "sepset", "pyAgrum")
    row(measure(program, model, 2000, "em")["us"], measure(*pyagrum, "em", model, gapped))


def compile_seconds(compiler, *arguments):
    """CPU seconds, or None if it does not compile."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([compiler, "-std=c++20", "-Iinclude", "-isystem/usr/include/eigen3", *arguments], capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime if done.returncode == 0 else None


def static(models, _):
    header("Static models, a fresh fifth observed (nanoseconds a query)", "network", "run-time engine", "static", "ratio",
           "float: run-time", "float: static", "GCC (s)", "Clang (s)")
    for name in ("asia", "child", "alarm", "hepar2"):
        subprocess.run(["build/native/bin/sepset", "convert", models[0].with_name(f"{name}.bif"), "build/native/timed.hpp"], check=True)
        seconds = [compile_seconds(compiler, "-O2", "-Ibuild/native", "-c", "benchmarks/compile_time/static_model.cpp",
                                   "-obuild/native/timed.o") or "over the limit" for compiler in filter(which, ("g++", "clang++"))]
        built = compile_seconds("g++", "-O3", "-march=native", "-DNDEBUG", "-Ibuild/native", "benchmarks/static.cpp", "-obuild/native/timed")
        times = measure("build/native/timed") if built else None
        row(name, *((*times[:2], times[0] / times[1], *times[2:]) if times else [""] * 5), *seconds)


def compile_time(*_):
    def seconds(compiler, source):
        return compile_seconds(compiler, "-O2", "-c", f"benchmarks/compile_time/{source}.cpp", "-obuild/native/timed.o")

    header("Compile time at -O2", "compiler", "Eigen and Boost.Graph alone (s)", "first example (s)", "ratio")
    for compiler in filter(which, ("g++", "clang++")):
        baseline, example = (median(seconds(compiler, source) for _ in range(5)) for source in ("baseline", "first_example"))
        row(compiler, baseline, example, example / baseline)


def main(data, *words):
    sections = {"networks": networks, "orders": orders, "uai": uai, "batch": batch, "static": static,
                "queries": queries, "approximate": approximate, "accuracy": accuracy, "learning": learning,
                "compile": compile_time}
    names = [word for word in words if word not in sections]
    bifs = [Path(data, "networks", f"{name}.bif") for name in NETWORKS if name in names or not names]
    uais = [path for path in sorted(Path(data, "uai").glob("*.uai")) if path.stem in names or not names]
    for section in [word for word in words if word in sections] or sections:
        sections[section](bifs, uais)


if __name__ == "__main__":
    main(*sys.argv[1:])
