"""Has pyAgrum, bnlearn and toulbar2 read what sepset writes, and times reading: files.py PROGRAM BENCHMARK DATA_FOLDER."""
import json
import re
import subprocess
import sys
import tempfile
import timeit

import numpy as np
import pyagrum

program, benchmark, data = sys.argv[1:]
folder = tempfile.TemporaryDirectory()
# The log-likelihood of sampled cases depends on every table's layout.
LIKELIHOOD = """library(bnlearn); a <- commandArgs(TRUE); net <- if (endsWith(a[1], "net")) read.net(a[1]) else read.bif(a[1])
d <- read.csv(a[2], colClasses = "character", check.names = FALSE, na.strings = "")
for (n in names(d)) d[[n]] <- factor(d[[n]], dimnames(net[[n]]$prob)[[1]])
cat(format(logLik(net, d), digits = 15))""".replace("\n", "; ")


def output(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def converted(source, extension):
    output(program, "convert", source, path := f"{folder.name}/model.{extension}")
    return path


def answers(model, *options):
    return [json.loads(line) for line in output(program, "infer", model, "--json", *options).splitlines()]


def pyagrum_error(path):
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(path))
    engine.makeInference()
    return max(np.abs(engine.posterior(name).toarray() - list(own.values())).max()
               for name, own in answers(path)[0]["marginals"].items())


def bnlearn_error(path, source):
    output(program, "sample", source, "-n", 50, "-o", cases := f"{folder.name}/cases.csv")
    own = sum(case["log_evidence"] for case in answers(source, "--cases", cases, "--task", "pr"))
    return abs(float(output("Rscript", "-e", LIKELIHOOD, path, cases)) / own - 1)


def toulbar2_error(path, source):
    energy = float(re.search(r"Optimum: \S+ energy: (\S+)", output("toulbar2", path))[1])
    return abs(energy + answers(source, "--task", "mpe")[0]["log_value"])


def attempt(error, *arguments):
    try:
        return f"{error(*arguments):.0e}"
    except (pyagrum.GumException, subprocess.CalledProcessError, FileNotFoundError):
        return "fails"


print("| network | pyAgrum: BIF, XMLBIF, NET, XDSL | bnlearn: BIF, NET | toulbar2: UAI |\n|---|---|---|---|")
for name in ("asia", "child", "alarm", "hepar2", "win95pts"):
    source = f"{data}/networks/{name}.bif"
    print(f"| {name} |", ", ".join(attempt(pyagrum_error, converted(source, e)) for e in ("bif", "bifxml", "net", "xdsl")), "|",
          ", ".join(attempt(bnlearn_error, converted(source, e), source) for e in ("bif", "net")), "|",
          attempt(toulbar2_error, converted(source, "uai"), source), "|")


def timed(*arguments):
    return [float(figure) for figure in output(benchmark, *arguments).split()]


print("\n| file | sepset (ms) | MB/s | pyAgrum (ms) | ratio | MB/s at ten times the size |\n|---|---|---|---|---|---|")
for name in ("diabetes", "munin", "alarm"):
    source = f"{data}/networks/{name}.bif"
    text = open(source).read()
    text = text[text.index("variable"):]
    names = re.compile(r"(?<=variable )\S+|(?<=probability \().*?(?=\))")
    with open(larger := f"{folder.name}/larger.bif", "w") as out:
        for copy in range(10):
            out.write(names.sub(lambda found: re.sub(r"\w+", rf"\g<0>_{copy}", found[0]), text))
    for extension in ("bif", "bifxml", "net", "xdsl", "uai", "fg") if name == "diabetes" else ("bif",):
        path = source if extension == "bif" else converted(source, extension)
        own, rate = timed("model", path)
        theirs = 1000 * min(timeit.repeat(lambda: pyagrum.loadBN(path), number=1, repeat=3)) if extension not in ("uai", "fg") else 0
        print(f"| {name}.{extension} | {own:.2f} | {rate:.0f} | {f'{theirs:.1f} | {theirs / own:.1f}' if theirs else '|'} | "
              f"{timed('model', converted(larger, extension))[1]:.0f} |")

print("\n| CSV | MB/s against the model | MB/s without one |\n|---|---|---|")
cases = f"{folder.name}/cases.csv"
for name, rows in (("alarm", 200_000), ("hepar2", 100_000), ("pigs", 40_000), ("munin", 5000)):
    output(program, "sample", source := f"{data}/networks/{name}.bif", "-n", rows, "-o", cases)
    print(f"| {name}, {rows:,} rows | {timed('cases', cases, source)[1]:.0f} | {timed('table', cases)[1]:.0f} |")
np.savetxt(cases, np.random.default_rng(1).normal(size=(300_000, 10)), "%.6g", ",", header=",".join("abcdefghij"), comments="")
print(f"| ten real columns, 300,000 rows | | {timed('table', cases)[1]:.0f} |")
