from graphclust.testing import check_clusterer


def test_walktrap_keeps_the_contract():
    check_clusterer("walktrap")
