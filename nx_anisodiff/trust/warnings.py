def doubt_labels(l):
    pass


def doubt_prediction(r, m):
    pass
