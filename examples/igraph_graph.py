"""The same call on an igraph graph, with the labels in a vertex attribute."""

import igraph as ig

import nx_anisodiff as ad

friends = [("ann", "bob"), ("bob", "cy"), ("ann", "cy"), ("cy", "di")]
friends += [("di", "ed"), ("ed", "flo"), ("di", "flo")]
g = ig.Graph.TupleList(friends)
g.vs.find("ann")["sport"] = "rowing"
g.vs.find("flo")["sport"] = "chess"

ad.propagate(g, "sport", method="laplace")
for vertex in g.vs:
    print(f"{vertex['name']:<4}{vertex['prediction']:<8}{vertex['prediction_confidence']:.2f}")
