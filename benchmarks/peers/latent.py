"""Times the Kalman smoother, graphical lasso and LDA against their peers, checks the answers, and prints a table.

usage: latent.py BINARY[,BINARY...] DATA_FOLDER [kalman] [lasso] [gibbs] [variational]
Each binary, such as one for each set of flags, gets a column. Needs statsmodels, scikit-learn and lda.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import collections
import gzip
import logging
import pathlib
import subprocess
import sys
import tempfile
import time
import warnings

import lda
import numpy as np
import scipy.sparse
from scipy.special import digamma
from sklearn.covariance import graphical_lasso
from sklearn.decomposition import LatentDirichletAllocation
from statsmodels.tsa.statespace import kalman_smoother

BINARIES = sys.argv[1].split(",")
DATA = pathlib.Path(sys.argv[2])


def ours(binary, task, *matrices):
    """The seconds and the answer."""
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/in", "wb") as file:
            for matrix in map(np.atleast_2d, matrices):
                np.concatenate([matrix.shape, matrix.ravel("F")]).astype(float).tofile(file)
        subprocess.run([binary, task, f"{folder}/in", f"{folder}/out"], check=True)
        numbers = np.fromfile(f"{folder}/out")
    return numbers[2], numbers[5:].reshape(numbers[3:5].astype(int), order="F")


def timed(work):
    """The median of three runs, or one run if that takes over a second, and the answer."""
    times = []
    while len(times) < 3 and not (times and times[0] > 1):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return np.median(times), answer


def report(work, peer, seconds, task, matrices, check):
    results = [ours(binary, task, *matrices) for binary in BINARIES]
    agreement = [check(answer) for _, answer in results][0]
    cells = " | ".join(f"{1000 * own:.4g} ({seconds / own:.1f}x)" for own, _ in results)
    print(f"| {work} | {peer} | {1000 * seconds:.1f} | {cells} | {agreement} |", flush=True)


def kalman():
    for n, m, steps in (1, 1, 100000), (4, 2, 50000), (13, 1, 10000), (10, 5, 10000), (30, 10, 2000), (6, 40, 3000):
        random = np.random.default_rng(n)
        a = 0.95 * np.linalg.qr(random.normal(size=(n, n)))[0]
        root = random.normal(size=(n, 2 * n))
        q, c, r = root @ root.T / (4 * n), random.normal(size=(m, n)), np.diag(random.uniform(0.5, 2, m))
        x, rows = np.zeros(n), random.normal(size=(steps, m)) * np.sqrt(np.diag(r))
        for row, noise in zip(rows, random.multivariate_normal(x, q, steps)):
            x = a @ x + noise
            row += c @ x
        for missing in 0, 0.2:
            rows[random.uniform(size=rows.shape) < missing] = np.nan

            def peer(is_univariate):
                model = kalman_smoother.KalmanSmoother(m, n, design=c, obs_cov=r, transition=a, selection=np.eye(n), state_cov=q)
                model.bind(rows)
                model.initialize_known(np.zeros(n), np.eye(n))
                model.filter_univariate = is_univariate
                model.smoother_output = (
                    kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV | kalman_smoother.SMOOTHER_STATE_AUTOCOV
                )
                return model.smooth()

            seconds, result = min((timed(lambda: peer(each)) for each in (False, True)), key=lambda pair: pair[0])
            expected = np.hstack([result.smoothed_state.T, result.smoothed_state_cov.diagonal()])

            def check(answer):
                difference = np.abs(answer - expected).max()
                assert difference < 1e-6, difference
                return f"within {difference:.0e}"

            for task in ["smoother"] + ["fixed"] * (n <= 4):
                work = f"smoother, {n} states, {m} observed, {steps:,} steps, {missing:.0%} missing" + ", fixed sizes" * (task == "fixed")
                report(work, "statsmodels", seconds, task, [rows, a, q, c, r, np.eye(n)], check)


def lasso():
    for columns, count, penalty in (30, 500, 0.05), (100, 1000, 0.02), (200, 50, 0.3), (400, 800, 0.1):
        random = np.random.default_rng(columns)
        arcs = np.tril(random.normal(0, 0.6, (columns, columns)) * (random.uniform(size=(columns, columns)) < 4 / columns), -1)
        sample = np.corrcoef(np.linalg.solve(np.eye(columns) - arcs, random.normal(size=(columns, count))))
        # At its default inner tolerance its duality gap stalls, and it runs to its limit of iterations.
        seconds, (_, expected) = timed(lambda: graphical_lasso(sample, penalty, enet_tol=1e-7))

        def objective(j):
            return np.linalg.slogdet(j)[1] - np.sum(sample * j) - penalty * (np.abs(j).sum() - np.trace(j))

        def check(answer):
            difference = np.abs(answer - expected).max() / np.abs(expected).max()
            assert difference < 1e-2 and objective(answer) > objective(expected) - 1e-6, difference
            return f"within {difference:.0e}"

        report(f"lasso, {columns} columns, {count} rows, penalty {penalty}", "scikit-learn", seconds, "lasso", [sample, penalty], check)


def corpora():
    """Counts of words in documents: planted topics, and the CoNLL-2000 text in runs of ten sentences."""
    random = np.random.default_rng(0)
    mixed = random.dirichlet([0.1] * 20, 1100) @ random.dirichlet([0.02] * 3000, 20)
    yield "planted", scipy.sparse.csr_matrix(random.multinomial(150, mixed)), (20,)
    sentences = gzip.open(DATA / "sets/conll2000/train.txt.gz", "rt").read().lower().strip().split("\n\n")
    documents = [[line.split()[0] for line in "\n".join(sentences[i : i + 10]).split("\n")] for i in range(0, len(sentences), 10)]
    spread = collections.Counter(word for document in documents for word in sorted(set(document)))
    index = {word: i for i, word in enumerate(word for word, count in spread.items() if 3 <= count <= len(documents) / 5)}
    cells = [(i, index[word]) for i, document in enumerate(documents) for word in document if word in index]
    yield "CoNLL", scipy.sparse.csr_matrix((np.ones(len(cells), int), tuple(zip(*cells)))), (10, 50, 200)


def completion_perplexity(topics, documents):
    """Of half of each document's tokens, given the mixture that mean field finds for the other half."""
    seen = np.random.default_rng(0).binomial(documents, 0.5)
    weights = np.ones((len(documents), len(topics)))
    for _ in range(30):
        counts = 0.1 + weights * ((seen / (weights @ topics)) @ topics.T)
        weights = np.exp(digamma(counts))
    rest = documents - seen
    return np.exp(-np.sum(rest * np.log(counts / counts.sum(1, keepdims=True) @ topics)) / rest.sum())


def topics(task, peer, passes, learn):
    for name, counts, sizes in corpora():
        is_held_out = np.arange(counts.shape[0]) % 10 == 0
        train, test = counts[~is_held_out], counts[is_held_out].toarray()
        entries = train.tocoo()
        for size in sizes:
            seconds, found = timed(lambda: learn(size, passes).fit(train).components_)
            expected = completion_perplexity(found / found.sum(1, keepdims=True), test)

            def check(answer):
                perplexity = completion_perplexity(answer, test)
                assert perplexity < 1.1 * expected, (perplexity, expected)
                return f"perplexity {perplexity:.0f}, peer {expected:.0f}"

            inputs = [np.column_stack([entries.row, entries.col, entries.data]), [train.shape[1], size, passes]]
            report(f"LDA {task}, {name}, {train.sum():,} tokens, {size} topics, {passes} passes", peer, seconds, task, inputs, check)


def gibbs():
    topics("gibbs", "lda", 200, lambda size, passes: lda.LDA(size, passes, alpha=0.1, eta=0.01, random_state=0, refresh=passes))


def variational():
    topics("variational", "scikit-learn", 10,
           lambda size, passes: LatentDirichletAllocation(size, doc_topic_prior=0.1, topic_word_prior=0.01, max_iter=passes, random_state=0))


logging.disable(logging.WARNING)
warnings.simplefilter("ignore")
print("| work | peer | its ms | " + " | ".join(f"{pathlib.Path(binary).name}, ms" for binary in BINARIES) + " | answers |")
print("|---" * (4 + len(BINARIES)) + "|")
for part in kalman, lasso, gibbs, variational:
    if part.__name__ in sys.argv[3:] or len(sys.argv) == 3:
        part()
