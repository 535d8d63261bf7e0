"""Graph: the weights, the operators and solvers on them, and the search for nearest neighbours."""
