"""The search behind the causes of lateness, against NetworkX's."""

import itertools
import random

import networkx as nx

from desim.analysis.causes.search import Search


def test_paths_and_their_order_agree_with_networkx():
    graph, draws = nx.gnm_random_graph(60, 90, seed=1, directed=True), random.Random(0)
    nx.set_edge_attributes(graph, {link: draws.randint(0, 3) for link in graph.edges}, "weight")
    for start in graph:
        search = Search(start, 60, lambda a: [(b, own["weight"]) for b, own in graph[a].items()])
        costs = nx.single_source_dijkstra_path_length(graph, start)
        nearest = search.nearest_first()
        first = next(nearest)  # the search goes on from here for the paths
        for end in graph:
            path = search.path_to(end)
            found = (path[0], path[-1], nx.path_weight(graph, path, "weight")) if path else None
            assert found == ((start, end, costs[end]) if end in costs else None)
        assert [first, *nearest] == sorted(costs, key=lambda node: (costs[node], node))


def test_a_search_goes_no_further_than_it_is_asked_to():
    visited = []

    def along_a_line(node):
        visited.append(node)
        return [(node + 1, 1.0)]

    search = Search(0, 1000, along_a_line)
    assert search.path_to(3) == [0, 1, 2, 3]
    assert list(itertools.islice(search.nearest_first(), 2)) == [0, 1]
    assert visited == [0, 1, 2, 3]
