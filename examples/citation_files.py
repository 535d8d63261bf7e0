"""Classify papers by topic from their citations and their words.

    python examples/citation_files.py cora.cites cora.content

Without arguments, a small network is made up and written in the same two formats.
"""

import sys
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np

import nx_anisodiff as ad

rng = np.random.default_rng(0)


def make_up_files(folder: Path) -> tuple[Path, Path]:
    """Three topics of 100 papers. A paper mostly cites its own topic, and favours its words."""
    cites, content = folder / "papers.cites", folder / "papers.content"
    citations = nx.planted_partition_graph(3, 100, p_in=0.03, p_out=0.003, seed=0)
    nx.write_edgelist(citations, cites, delimiter="\t", data=False)
    with content.open("w") as file:
        for paper in citations:
            topic = paper // 100
            words = rng.random(90) < np.where(np.arange(90) // 30 == topic, 0.15, 0.05)
            print(paper, *words.astype(int), f"topic_{topic}", sep="\t", file=file)
    return cites, content


if len(sys.argv) not in (1, 3):
    sys.exit(__doc__)
with tempfile.TemporaryDirectory() as folder:
    G, topics, features = ad.io.read_citations(*(sys.argv[1:] or make_up_files(Path(folder))))

# Pretend to know only five papers of each topic.
known = {}
for topic in sorted(set(topics.values())):
    papers = [paper for paper in topics if topics[paper] == topic]
    known |= dict.fromkeys(rng.permutation(papers)[:5].tolist(), topic)

result = ad.propagate(G, known, features=features)
print(result)
right = [result.labels[paper] == topics[paper] for paper in topics if paper not in known]
print(f"{np.mean(right):.1%} right on the other {len(right):,} papers")
