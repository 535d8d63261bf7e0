"""Every number that shapes what the learned methods do, with its reason."""

# Cross-fitting

#: Each fold is predicted from four fifths of the labels, which is nearly what the answer rests on.
N_FOLDS = 5
#: Where fewer of the nodes are known, a run over the graph costs far more than it can teach.
SCARCE_SHARE = 0.01
#: So the folds are fewer then, and fewer again in a graph of more edges than the last number.
FOLDS_IF_PLENTY, FOLDS_IF_SCARCE = (N_FOLDS, 3, 2_000_000), (3, 2, 200_000)
#: Fewer held-out labels than this say too little to fit a few weights to.
LABELS_TO_FIT = 6
#: Fewer than this say too little to train a learner on, or to quote an accuracy from.
LABELS_TO_LEARN = 20
#: So many rows settle a handful of weights as well as any number would.
SAMPLE = 4000

# The members of the pool

#: AND draws the sharper boundaries, and Poisson learning never collapses into one class.
AND_SHARE = 2 / 3
#: Five rounds of twenty steps. On a network with hubs, more let one class swallow the others.
AND_STEPS = 100
#: Sharpened weights slow AND down. It then goes on until this share of the nodes still changes.
SETTLE, PACED_STEPS = 0.005, 1000
#: A large graph gets fewer steps: about so many visits to an edge, but at least three rounds.
EDGE_VISITS, FEWEST_STEPS = 18_000_000, 48
#: A few labels on a point cloud have far to go, and there are no hubs to beware of.
FAR_STEPS_AND_VISITS = 200, 120_000_000
#: Smoothing q visits every two-edge path. On graphs with more per edge than this, q stays raw.
PATHS_PER_EDGE = 30
#: With fewer triangles per edge than this, smoothing has nothing to go by.
TRIANGLES_PER_EDGE = 0.2
#: Evening out the class totals assumes many nodes. These imagined ones keep it off a handful.
IMAGINED_NODES = 2
#: The fourth powers of a kernel's weights are those of a kernel half as wide.
SHARPENING = 4
#: Weights whose logarithms spread more than this are sharp enough, and may be too sharp.
WIDE_SPREAD = 1.0
#: The default kernel's own logarithms lie between 0 and -4, and so spread no more than this.
WIDE_SPREAD_OF_A_KERNEL = 2.0
#: With more edges than this, the points lie so densely that a narrower kernel gains nothing.
EDGES_TO_SHARPEN = 200_000
#: In a graph of nearest neighbours, every node has at least this many.
KERNEL_NEIGHBORS = 5
#: Up to the first number of effective dimensions, neighbours in feature space are a good guide.
#: From the second on, a linear model is a better one.
FEW_DIMENSIONS, MANY_DIMENSIONS = 4, 32
#: With so many labels the stack reads the features, and a neighbour search adds nothing.
PLENTY_OF_LABELS = 2000

# Regression on the features, diffused and refitted

#: The penalty of a logistic regression on rows of length 1, against labels that weigh 1 each.
PENALTY = 0.1
#: The first guesses reach about seven steps along the edges.
GUESS_ALPHA, GUESS_STEPS = 0.85, 15
#: Each refit learns from the more confident guesses too. A third gains nothing.
N_REFITS = 2
#: A class has up to this many guesses, which together weigh as much as this many labels.
MAX_GUESSES, GUESS_WEIGHT = 200, 20.0

# The pool

#: Dropping the favourites altogether must be worth twice this many nats of held-out likelihood.
LOYALTY = 16.0
#: The same where the favourites are only a hedge: features and edges disagree, or the features are
#: columns of which a few may say it all.
LOYALTY_TO_A_HEDGE = 3.0
#: How far, in logits, the labels may move a class from its share before they must insist.
BIAS_SPREAD = 0.4
#: Some nodes defy their whole neighbourhood. About this share of a score is its class's share.
DOUBT = 0.03

# Following the clusters

#: Threshold dynamics counts fully up to the first number of labels per class. From the second on,
#: the labels find the boundaries by themselves.
LABELS_FOR_CLUSTERS = 3, 10
#: Its scores are nearly 0 or 1. The rest of the answer keeps the doubt in them.
CLUSTER_SHARE = 0.75
#: The number of rounds with fixed sizes, and the steps of the first; then rounds with free sizes.
SIZED_ROUNDS, FREE_ROUNDS = (12, 36), (10,) * 8
#: Guessed sizes count fully if they shrink the cut to the first share, and not from the second on.
CUT_RATIOS = 0.75, 0.85
#: Given sizes may lengthen the cut somewhat. More than this, and the graph has no clusters.
CUT_RATIOS_IF_GIVEN = 1.4, 1.8

# The classes' shares

#: The belief, before any test, that the labels were drawn without regard to their class.
TRUST_IN_COUNTS = 0.7
#: The share of a class may differ by this much between a fold's run and the last, for no reason.
SHARE_NOISE = 0.03

# The evidence

#: A long diffusion, which reaches about ten steps, and a short one for what is already smooth.
LONG_ALPHA, LONG_STEPS = 0.9, 10
SHORT_ALPHA, SHORT_STEPS = 0.7, 4
#: The customary chance that PageRank's walk goes on.
PAGERANK_ALPHA = 0.85
#: Trees see so many columns of a table as they are, and so many directions of a wider one.
RAW_COLUMNS, LEADING_DIRECTIONS = 48, 12
#: For rows of length 1, one imagined row of zeros in every direction.
RIDGE_PENALTY = 1.0
#: A mean over labels is halved where this share of the usual mass of labels has arrived.
SHRINKAGE = 0.1
#: With one model for all the columns, the evidence is gathered for about so many scores at a time.
SCORES_AT_ONCE = 1_000_000
#: The leading eigenvectors that stand for a node's place in the graph, as many as DeepWalk uses.
SPECTRAL_DIMENSIONS = 128

# The learners

#: For standardised columns, most of which say the same.
LEARNER_PENALTY = 30.0
#: Each tree leaves a third of the labels out, so a label is predicted by a third of the trees.
N_TREES, LEAF_SIZE = 120, 3
#: A split tries this share of the columns. With fewer, it misses the few that tell roles apart.
COLUMNS_FOR_TREES = 0.6
#: Boosting mends such misses in its later rounds, so it can save the time.
COLUMNS_FOR_BOOSTING = 0.3
#: With fewer rows, a small class could not fill a leaf, so a leaf may hold one row.
ROWS_FOR_FULL_LEAVES = 30
#: A tree splits on so many random mixtures of the classes as well as on all, and much faster.
TREE_OUTPUTS = 6
#: Below this many rows, boosting does worse than naming the largest class.
ROWS_TO_BOOST = 150
#: Boosting is the slowest learner. It runs once the others beat the pool by this share of the loss.
GAIN_TO_BOOST = 0.03
#: No model is shown more rows than this: of nodes, and of pairs of a node and a tag.
MAX_ROWS, MAX_PAIRS = 20_000, 150_000
#: With more classes than this, one model serves them all, as it does for tags.
MAX_CLASSES_SIDE_BY_SIDE = 32

# The blend

#: A pool with fewer held-out mistakes than this leaves the stack too little to prove itself on.
MISTAKES_TO_LEARN = 8
#: Where labels are scarce, it must also err on this share of them, as when classes are roles.
ERROR_TO_LEARN_IF_SCARCE = 0.25
#: Beyond so many scores, the stack would take gigabytes, or many minutes.
MAX_SCORES_TO_LEARN = 20_000_000
#: Leaving the favourite altogether must save the mean loss of this many labels.
BLEND_LOYALTY = 8.0
#: Of labels drawn at random, a tenth are crowded. Between these shares, they count as in patches.
CROWDED_SHARES = 0.25, 0.4
#: On patches, a learner gains a little just by recognising each patch. So its gain counts only from
#: the first share of a constant's loss on, and fully from the second, as when classes are roles.
GAINS_ON_PATCHES = 0.15, 0.25

# Ranking from positives alone

#: PageRank grows with the degree. Dividing by this power of it leaves hubs a small advantage.
HUB_DISCOUNT = 0.7
#: Beside the discriminant's 1. PageRank sees only what is close, but sees that more sharply.
PAGERANK_WEIGHT = 0.5
#: The spread of the degree, and of a node's own features, beside the spectral embedding's 1.
DEGREE_WEIGHT, OWN_WEIGHT = 0.2, 0.5
#: Added to every variance, so that a few positives cannot single out a faint direction.
DISCRIMINANT_SHRINKAGE = 0.02
