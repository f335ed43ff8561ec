"""Times sepset against hmmlearn, scikit-learn and CRFsuite, checks that they agree, and prints a Markdown table.

    sequences.py BENCHMARK_BINARY DATA_FOLDER [--also BINARY]... [--only hmm|mixture|crf]...

Each further binary, such as a plain -O2 build, gets a column. DATA_FOLDER holds sets/conll2000.
"""
import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import gzip
import logging
import pathlib
import statistics
import subprocess
import tempfile
import time
import warnings

import numpy as np
import pycrfsuite
from hmmlearn import hmm
from sklearn.mixture import GaussianMixture

STEPS, PIECES = 100_000, 100
TEMPLATES = [("w", o) for o in [(-2,), (-1,), (0,), (1,), (2,), (-1, 0), (0, 1)]] + [
    ("pos", o)
    for o in [(-2,), (-1,), (0,), (1,), (2,), (-2, -1), (-1, 0), (0, 1), (1, 2), (-2, -1, 0), (-1, 0, 1), (0, 1, 2)]
]


def timed(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def record(name, values):
    values = np.asarray(values).reshape(len(values), -1)
    return f"{name} {values.shape[0]} {values.shape[1]} [ {' '.join(map(repr, values.ravel().tolist()))} ]\n"


def gaussian_records(means, spreads):
    if spreads.ndim == 2:
        return "gaussian diagonal\n" + record("means", means) + record("variances", spreads)
    return "gaussian full\n" + record("means", means) + "".join(record("covariance", s) for s in spreads)


def write_sequences(path, rows, count):
    pieces = rows.astype(float).reshape(count, -1, rows.shape[1])
    np.concatenate([pieces.shape, pieces.transpose(0, 2, 1).ravel()]).tofile(path)


def run(binary, *arguments):
    lines = subprocess.run([binary, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: (float(seconds), float(answer)) for name, seconds, answer in map(str.split, lines.splitlines())}


def print_row(work, peer, unit, scale, theirs, ours):
    cells = " | ".join(f"{own * scale:.3g} ({theirs / own:.1f}x)" for own in ours)
    print(f"| {work} | {unit} | {peer} | {theirs * scale:.3g} | {cells} |", flush=True)


def compare(work, peer, unit, scale, theirs, answer, ours):
    for _, own in ours:
        assert abs(own - answer) <= 1e-8 * abs(answer), f"{work}: {own} is not {answer}"
    print_row(work, peer, unit, scale, theirs, [seconds for seconds, _ in ours])


def random_gaussians(random, count, size, kind):
    means = random.normal(size=(count, size)) * 4 / np.sqrt(size)
    if kind == "diag":
        return means, random.uniform(0.5, 1.5, size=(count, size))
    roots = random.normal(size=(count, size, 2 * size))
    return means, roots @ roots.transpose(0, 2, 1) / (2 * size)


def time_hmm(binaries, folder, states, kind):
    random = np.random.default_rng(states)
    start = random.dirichlet(np.ones(states))
    transitions = 0.5 * np.eye(states) + 0.5 * random.dirichlet(np.ones(states), states)
    table = random.dirichlet(np.ones(32), states)
    means, spreads = random_gaussians(random, states, 4, kind)
    options = dict(n_iter=3, tol=-np.inf, init_params="", implementation="scaling")

    def model():
        if kind == "categorical":
            made = hmm.CategoricalHMM(states, n_features=32, **options)
            made.emissionprob_ = table
        else:
            made = hmm.GaussianHMM(states, kind, covars_prior=0, **options)
            made.n_features, made.means_, made.covars_ = 4, means, spreads
        made.startprob_, made.transmat_ = start, transitions
        return made

    path = [0]
    sums = transitions.cumsum(axis=1)
    for draw in random.random(STEPS - 1):
        path.append(min(sums[path[-1]].searchsorted(draw), states - 1))
    if kind == "categorical":
        rows = (table.cumsum(axis=1)[path, :-1] < random.random((STEPS, 1))).sum(axis=1, keepdims=True)
    else:
        rows = means[path] + random.normal(size=(STEPS, 4))
    emission = record("categorical", table) if kind == "categorical" else gaussian_records(means, spreads)
    chain = record("start", start) + record("transitions", transitions)
    (folder / "model.sepset").write_text(f"sepset 1\nhidden_markov_model\n{chain}{emission}end\n")
    write_sequences(folder / "whole.bin", rows, 1)
    write_sequences(folder / "pieces.bin", rows, PIECES)
    ours = [run(binary, kind if kind == "categorical" else "gaussian", folder, 1) for binary in binaries]
    name = {"categorical": "32 symbols", "diag": "4-d diagonal Gaussian", "full": "4-d full Gaussian"}[kind]
    for task, repeats, work, answer in [
        ("posteriors", 1, lambda: model().predict_proba(rows), lambda p: (p @ np.arange(states)).mean()),
        ("Baum-Welch", 3, lambda: model().fit(rows, [STEPS // PIECES] * PIECES), lambda m: m.score(rows)),
        ("Viterbi", 1, lambda: model().decode(rows), lambda best: best[0]),
    ]:
        seconds, result = timed(work)
        compare(f"HMM {task}, {states} states, {name}", "hmmlearn", "ns a step", 1e9 / STEPS / repeats, seconds,
                answer(result), [own[task] for own in ours])


def time_mixture(binaries, folder, count, components, size, kind):
    random = np.random.default_rng(components)
    means, spreads = random_gaussians(random, components, size, kind)
    rows = means[random.integers(components, size=count)] + random.normal(size=(count, size))
    weights = np.full(components, 1 / components)
    text = record("weights", weights) + gaussian_records(means, spreads)
    (folder / "model.sepset").write_text(f"sepset 1\nmixture\n{text}end\n")
    write_sequences(folder / "whole.bin", rows, 1)
    precisions = 1 / spreads if kind == "diag" else np.linalg.inv(spreads)
    peer = GaussianMixture(components, covariance_type=kind, tol=0, reg_covar=0, max_iter=10, weights_init=weights,
                           means_init=means, precisions_init=precisions, init_params="random_from_data")
    seconds, fitted = timed(lambda: peer.fit(rows))
    # scikit-learn's fit ends with an eleventh E-step, so it is charged for eleven iterations.
    compare(f"mixture EM, {components} {'full' if kind == 'full' else 'diagonal'} Gaussians, {size}-d, {count:,} rows",
            "scikit-learn", "ns a row", 1e9 / count / 10, seconds * 10 / 11, fitted.score(rows) * count,
            [run(binary, "mixture", folder, 1)["EM"] for binary in binaries])


def read_conll(path, copy):
    examples = []
    for sentence in gzip.open(path, "rt").read().strip().split("\n\n"):
        words, tags, labels = zip(*map(str.split, sentence.splitlines()))
        columns = {"w": words, "pos": tags}
        features = [
            [f"{name}{list(offsets)}=" + "|".join(columns[name][t + o] for o in offsets)
             for name, offsets in TEMPLATES if 0 <= t + offsets[0] and t + offsets[-1] < len(words)]
            for t in range(len(words))
        ]
        examples.append((features, labels))
    copy.write_text("".join("".join("\t".join([y, *x]) + "\n" for x, y in zip(*e)) + "\n" for e in examples))
    return examples


def chunk_f1(truths, guesses):
    def chunks(sequences):
        found = set()
        for i, labels in enumerate(sequences):
            kind = first = None
            for t, label in enumerate([*labels, "O"]):
                if label != f"I-{kind}":
                    if kind:
                        found.add((i, first, t, kind))
                    kind, first = label[2:], t
        return found

    wanted, given = chunks(truths), chunks(guesses)
    return 200 * len(wanted & given) / (len(wanted) + len(given))


def time_crf(binaries, folder, data):
    train = read_conll(data / "sets/conll2000/train.txt.gz", folder / "train.txt")
    test = read_conll(data / "sets/conll2000/test.txt.gz", folder / "test.txt")
    truths = [labels for _, labels in test]
    trainer = pycrfsuite.Trainer(params={"c1": 0, "c2": 1}, verbose=False)
    for features, labels in train:
        trainer.append(features, labels)
    seconds, _ = timed(lambda: trainer.train(str(folder / "crfsuite.model")), 1)
    loss = trainer.logparser.last_iteration["loss"]
    tagger = pycrfsuite.Tagger()
    tagger.open(str(folder / "crfsuite.model"))
    scores, times = [chunk_f1(truths, [tagger.tag(features) for features, _ in test])], []
    for binary in binaries:
        own_seconds, own_loss = run(binary, "crf", folder, 1, loss)["training"]
        scores.append(chunk_f1(truths, map(str.split, (folder / "tags.txt").read_text().splitlines())))
        assert 0 <= loss - own_loss < 1e-3 * loss and scores[-1] > scores[0] - 0.05, (own_loss, scores)
        times.append(own_seconds)
    print_row(f"CRF, CoNLL-2000, to loss {loss:,.1f}", "CRFsuite", "s", 1, seconds, times)
    print("| its chunk F1 | % | CRFsuite | " + " | ".join(f"{score:.2f}" for score in scores) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("data", type=pathlib.Path)
    parser.add_argument("--also", action="append", default=[])
    parser.add_argument("--only", action="append", choices=["hmm", "mixture", "crf"])
    arguments = parser.parse_args()
    binaries, parts = [arguments.binary, *arguments.also], arguments.only or ["hmm", "mixture", "crf"]
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    print("| work | unit | peer | its time | " + " | ".join(["sepset", *map(os.path.basename, arguments.also)]) + " |")
    print("|---" * (4 + len(binaries)) + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        if "hmm" in parts:
            for states in [4, 16, 64, 2, 9, 37]:
                time_hmm(binaries, folder, states, "categorical")
            for states, kind in [(4, "diag"), (16, "diag"), (7, "full")]:
                time_hmm(binaries, folder, states, kind)
        if "mixture" in parts:
            for shape in [(100_000, 3, 2, "full"), (50_000, 8, 16, "full"), (10_000, 5, 70, "full"),
                          (50_000, 16, 16, "diag"), (10_000, 30, 100, "diag")]:
                time_mixture(binaries, folder, *shape)
        if "crf" in parts:
            time_crf(binaries, folder, arguments.data)


main()
