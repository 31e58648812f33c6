"""Networks and scored pairs as other programs write them."""

import gzip
import json
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust import InputError
from graphclust.readers import read

EDGES = [(1, 2, 0.5), (2, 3, 2.0), (1, 3, 1e-05), (3, 4, 7.0), (4, 5, 3.0), (1, 5, 0.25)]
GRAPH = nx.Graph((f"n{a}", f"n{b}", {"weight": w}) for a, b, w in EDGES)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n", "utf-8")
    return name


def listing(name, header, row):
    return saved(name, *header, *(row.format(a=a, b=b, w=w) for a, b, w in EDGES))


def found(items):
    ends = (items.ids.gather(end).str.strip_prefix("n") for end in (items.edges.sources, items.edges.targets))
    return sorted((*sorted([int(a), int(b)]), w) for a, b, w in zip(*ends, items.edges.weights, strict=True))


WEIGHTED = {
    "string.txt": (["protein1 protein2 a b c d e f g h combined_score"], "n{a} n{b} 1 2 3 4 5 6 7 8 {w}"),
    "string.tsv": (
        ["#node1\tnode2\tnode1_string_id\tnode2_string_id\tcombined_score"],
        "n{a}\tn{b}\tx{a}\tx{b}\t{w}",
    ),
    "biogrid.txt": (
        ["#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\t"
         "Official Symbol Interactor A\tOfficial Symbol Interactor B\tAuthor\tScore"],
        "{a}{b}\t9{a}\t9{b}\tn{a}\tn{b}\tLee J (2004)\t{w}",
    ),
    "out.konect": (["% sym posweighted", "% 6 5 5"], "{a} {b}\t{w} 1200000000"),
    "konect.tsv": (["% sym posweighted"], "{a}\t{b}\t{w}\t1200000000"),
    "timed.txt": ([], "{a} {b} {w} 1200000000"),
    "commented.txt": (["# source target weight"], "{a} {b} {w}"),
    "hits.tsv": ([], "n{a}\tn{b}\t{w}\t120\t3"),
    "splink.csv": (
        ["match_weight,match_probability,name_l,name_r,unique_id_l,unique_id_r,gamma_name"],
        "-3.5,{w},x,y,{a},{b},1",
    ),
    "dedupe.csv": (["id,ltable_id,rtable_id,confidence"], "{a}{b},{a},{b},{w}"),
    "cosine.csv": (["i,j,cosineSimilarity"], "{a},{b},{w}"),
    "query.csv": (["query,match,jaccard"], "n{a},n{b},{w}"),
    "neo4j.csv": ([":START_ID,:END_ID,weight"], "{a},{b},{w}"),
    "dicts.txt": ([], "n{a} n{b} {{'color': 'a b', 'weight': np.float64({w})}}"),
    "dicts.csv": ([], "n{a},n{b},{{'weight': {w}, 'x': 1}}"),
}  # fmt: skip


@pytest.mark.parametrize("name", WEIGHTED)
def test_edge_lists_keep_their_weights(name):
    items = read(listing(name, *WEIGHTED[name]))
    assert found(items) == sorted(EDGES) and not items.edges.directed


@pytest.mark.parametrize(
    "columns",
    ["x1 x2", "PC1 PC2", "a b", "address1 address2 lat lon", "start end lat lon", "size_l size_r count"],
)
def test_twin_names_alone_make_no_edge_list(columns):
    rng = np.random.default_rng(0)
    table = {
        name: [name + c for c in "abcdefgh"] if name[:3] in ("add", "sta", "end") else rng.random(8)
        for name in columns.split()
    }
    assert read(pl.DataFrame(table)).kind == "vectors"


def test_comments_that_declare_the_kind_of_graph():
    assert read(listing("a.tsv", ["% asym unweighted"], "{a} {b}")).edges.directed
    assert read(
        listing("a.txt", ["# Directed graph: a.txt", "# Nodes: 5 Edges: 6"], "{a}\t{b}")
    ).edges.directed
    assert len(read(listing("out.b", ["% bip unweighted"], "{a} {b}"))) == 4 + 4


def test_linked_records_of_two_datasets_are_not_confused():
    header = "match_probability,source_dataset_l,source_dataset_r,unique_id_l,unique_id_r"
    assert read(saved("a.csv", header, "0.9,a,b,1,1")).ids.to_list() == ["a:1", "b:1"]


@pytest.mark.parametrize(
    ("column", "score", "options"),
    [
        ("distance", lambda d: d, {}),
        ("cosine_dist", lambda d: d, {"kind": "graph"}),
        ("gap", lambda d: d, {"kind": "distance"}),
        ("pvalue", lambda d: d, {"weight_column": "pvalue"}),
        ("score", lambda d: -d, {}),
        ("correlation", lambda d: 0.5 - d, {}),
        ("gap", lambda d: 1 - d, {"kind": "affinity"}),
    ],
)
def test_pairs_are_clustered_in_the_direction_of_their_score(column, score, options):
    rng = np.random.default_rng(0)
    pairs = [
        (f"n{a}", f"n{b}", score(0.1 * rng.random() + 0.8 * (a % 3 != b % 3)))
        for a, b in combinations(range(24), 2)
    ]
    table = pl.DataFrame(pairs, ["left", "right", column], orient="row")
    labels = graphclust.cluster(table, **options).labels
    assert np.array_equal(labels[:, None] == labels, np.arange(24)[:, None] % 3 == np.arange(24) % 3)
    if column == "gap":
        with pytest.raises(InputError, match=r"every pair.*'gap'"):
            read(table, "graph")


def test_distances_of_pairs_stay_the_users_own():
    items = read(saved("a.csv", "from,to,distance", "a,b,0", "b,c,2", "c,b,3", "b,c,5"))
    assert items.matrix.toarray().tolist() == [[0, 0, 0], [0, 0, 2], [0, 3, 0]] and items.matrix.nnz == 4
    labels = graphclust.cluster(items, "threshold", threshold=1).labels
    assert labels[0] == labels[1] != labels[2]


@pytest.mark.parametrize("name", ["a.sif", "a.txt"])
@pytest.mark.parametrize("gap", [" ", "\t"])
@pytest.mark.parametrize("stem", ["n", ""])
def test_sif_with_several_targets_and_lone_nodes(name, gap, stem):
    lines = ["@1 binds @2 @3 @5", "@2 binds @3", "@3 pd @4", "@9", "@4 binds @5"]
    items = read(saved(name, *(line.replace("@", stem).replace(" ", gap) for line in lines)))
    assert found(items) == sorted((a, b, 1) for a, b, _ in EDGES) and len(items) == 6


def test_a_type_in_the_third_column_is_no_node():
    assert len(read(listing("a.txt", [], "n{a} n{b} friend"))) == 5
    assert read(saved("a.sif", "gene one\tpp\tgene two")).ids.to_list() == ["gene one", "gene two"]


@pytest.mark.parametrize("suffix", ["edgelist", "gml", "graphml", "gexf", "pajek", "adjlist"])
def test_what_networkx_writes_also_compressed(suffix):
    getattr(nx, f"write_{suffix}")(GRAPH, f"g.{suffix}")
    Path(f"g.{suffix}.gz").write_bytes(gzip.compress(Path(f"g.{suffix}").read_bytes()))
    expected = sorted((a, b, 1 if suffix == "adjlist" else w) for a, b, w in EDGES)
    assert found(read(f"g.{suffix}")) == found(read(f"g.{suffix}.gz")) == expected


def test_dicts_of_an_edge_list_are_never_run():
    with pytest.raises(InputError, match="plain values"):
        read(saved("a.edgelist", "a b {'weight': open('made', 'w')}"))
    assert not Path("made").exists()


def test_json_graphs():
    nodes, links = (
        [{"name": f"n{i}"} for i in range(1, 6)],
        [{"source": a - 1, "target": b - 1, "value": w} for a, b, w in EDGES],
    )
    documents = [nx.node_link_data(GRAPH, edges=key) for key in ("edges", "links")]
    for document in (*documents, nx.cytoscape_data(GRAPH), {"nodes": nodes, "links": links}):
        items = read(saved("g.json", json.dumps(document)))
        assert found(items) == sorted(EDGES) and not items.edges.directed
    grid = nx.DiGraph([((0, 1), (0, 2))])
    items = read(saved("g.json", json.dumps(nx.node_link_data(grid, edges="links"))))
    assert items.edges.directed and items.ids.to_list() == ["(0, 1)", "(0, 2)"]
    assert len(read(saved("g.json", '{"nodes": [{"id": 1}], "edges": []}'))) == 1
    with pytest.raises(InputError, match="lacks: '2'"):
        read(saved("g.json", '{"nodes": [{"id": 1}], "edges": [{"source": 1, "target": 2}]}'))


def test_pajek_with_arcs_and_edges():
    items = read(
        saved("g.net", "*Network g", "*Vertices 3", "*Arcs", "1 2 2.5", "*Edges", "2 3", "*Arcslist")
    )
    assert items.edges.directed and found(items) == [(1, 2, 2.5), (2, 3, 1), (2, 3, 1)]
    items = read(
        saved("g.net", "*Vertices 2", '1 "Zoé B" 0.1 0.2', '2 "007" 0.3 0.4', "*Edges", "1 2", "*Arcs")
    )
    assert items.ids.to_list() == ["Zoé B", "007"] and not items.edges.directed
    assert items.positions.tolist() == [[0.1, 0.2], [0.3, 0.4]]
    with pytest.raises(InputError, match="malformed"):
        read(saved("g.net", "*Vertices 2", "*Edges", "1 7"))


@pytest.mark.parametrize(
    ("said", "directed"), [("1", True), ("true", True), ('"0"', False), ("False", False)]
)
@pytest.mark.parametrize("weight", ["1e-05", "1E3", "+2e+2", "-3e0", "1.5E-3", ".5", '"1e2"'])
def test_gml_numbers_and_booleans(said, directed, weight):
    nodes = 'node [ id 0 label "é 1e5 true" age NaN ] node [ id 1 label "b" ]'
    items = read(
        saved("g.gml", f"graph [ directed {said} {nodes} edge [ source 0 target 1 weight {weight}] ]")
    )
    assert items.edges.weights.tolist() == [float(weight.strip('"'))] and items.edges.directed == directed
    assert items.ids[0] == "é 1e5 true"


@pytest.mark.parametrize(
    ("default", "said", "directed"),
    [
        ("undirected", 'directed="1"', True),
        ("undirected", 'directed=" True "', True),
        ("directed", 'directed="0"', False),
        ("Directed", "", True),
        ("directed", 'type="mutual"', False),
        ("directed", 'directed="maybe"', None),
    ],
)
def test_xml_directions(default, said, directed):
    body = f'<node id="a"/><node id="b"/><edge source="a" target="b" {said}/>'
    saved("g.graphml", f'<graphml><graph edgedefault="{default}">{body}</graph></graphml>')
    if directed is None:
        with pytest.raises(InputError, match="'maybe'"):
            read("g.graphml")
    else:
        assert read("g.graphml").edges.directed == directed and len(read("g.graphml").edges.sources) == 1


def test_what_only_resembles_another_layout():
    assert found(read(listing("a.csv", [], "n{a},binds,n{b}"))) == sorted((a, b, 1) for a, b, _ in EDGES)
    with pytest.raises(InputError, match="--header"):
        read(listing("a.tsv", ["gene\trelation\tpartner"], "n{a}\tpp\tn{b}"))
    with pytest.raises(InputError, match="ragged"):
        read(listing("a.ncol", ["n7 n8"], "n{a} n{b} {w}"))
    assert read(listing("a.csv", ["a,b,score,source,target"], "{w},0.{a},0.{b},web,{b}")).kind == "vectors"
