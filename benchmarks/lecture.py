"""Repeat the experiment of Calder's lecture notes: Laplace learning on MNIST's 10-NN graph."""

from datasets import load, parser

import nx_anisodiff as ad

MANY_LABELS = [10, 20, 40, 80, 160]
FEW_LABELS = [1, 2, 3, 4, 5]


def main():
    options = parser(__doc__)
    options.add_argument("--trials", type=int, default=100, help="for the lecture's own table")
    options.add_argument("--other-trials", type=int, default=5, help="for the comparisons")
    options.add_argument("--jobs", type=int, help="cores to use; all by default")
    args = options.parse_args()

    mnist = load(args.data, "mnist")
    W = ad.knn_graph(mnist.x, output="scipy", n_jobs=args.jobs)
    for methods, counts, n_trials in [
        (["laplace"], MANY_LABELS, args.trials),
        (["laplace", "poisson", "and"], MANY_LABELS, args.other_trials),
        (["laplace", "poisson", "and"], FEW_LABELS, args.other_trials),
    ]:
        table = ad.evaluate(
            W,
            mnist.truth,
            methods=methods,
            labels_per_class=counts,
            n_trials=n_trials,
            n_jobs=args.jobs,
            progress=True,
        )
        print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
