"""What the names of columns say, where the data cannot."""

import re

from ..adapters.roles import SOURCE_WORDS, TARGET_WORDS, words

PLAIN_IDS = ("node", "id")
NODE_WORDS = (*PLAIN_IDS, "vertex", "name", "index")
# No data tells the column to predict from another column of categories.
CLASS_WORDS = ("class", "label", "target", "category", "group", "community", "prediction")
ROLE_WORDS = (*CLASS_WORDS, "weight", "tag", "tags")
# Nor does it tell a header from an edge whose two names look like all the others.
_USUAL_WORDS = {
    *(SOURCE_WORDS + TARGET_WORDS + NODE_WORDS + ROLE_WORDS),
    *["user", "person", "friend", "follower", "followee", "author", "paper", "item", "actor"],
    *["gene", "protein", "character", "parent", "child", "head", "tail", "start", "end"],
}


def is_usual_name(cell: str) -> bool:
    """Whether people or programs often call a column this."""
    named = [word for word in words(cell) if len(word) > 1]
    known = bool(named) and (named[-1] == "id" or _USUAL_WORDS.issuperset(named))
    return known or bool(re.fullmatch(r"([VX]|Var|_c|[Cc]ol(umn)?[ _]?)\d+", cell))


def names_nodes(name: str) -> bool:
    return (words(name)[-1:] == ["id"] or name.lower() in NODE_WORDS) and not names_classes(name)


def names_classes(name: str) -> bool:
    return not set(words(name)).isdisjoint(CLASS_WORDS) and not name.startswith("score_")
