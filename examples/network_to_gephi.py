"""Find the communities of a NetworkX graph, and write files that open in Gephi ready to look at.

python examples/network_to_gephi.py [FOLDER]
"""

import sys
from pathlib import Path

import networkx as nx

import graphclust

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
network = nx.les_miserables_graph()  # characters, weighted by the chapters that they share

result = graphclust.cluster(network)
print(result.summary())

communities = result.communities()  # sets of the graph's own nodes
print(f"modularity {nx.community.modularity(network, communities):.2f}")
for members in communities[:5]:
    best_known = sorted(members, key=lambda name: (-network.degree(name, "weight"), name))
    print(f"{len(members):3} characters around {', '.join(best_known[:3])}")

valjean = result.labels[result.ids.index("Valjean")]
result.export(folder / "characters.gexf")
result.export(folder / "communities.gexf", view="clusters")
result.export(folder / "valjean.gexf", around=valjean)
result.export(folder / "report.html", title="Les Misérables")
