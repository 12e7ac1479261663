import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from medleaf.mesh.records import Descriptor
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import Tree
from tests.support.corpus import BY_NAME, make_mesh

MESH = make_mesh()
TREE = Tree(MESH)
tree_numbers = st.builds(
    lambda top, rest: ".".join([top, *rest]),
    st.sampled_from(["A01", "A02", "C01"]),
    st.lists(st.sampled_from(["100", "200"]), max_size=4),
)


def index(name):
    return MESH.index[BY_NAME[name].ui]


def paths(name):
    return [[TREE.numbers[step] for step in TREE.path(node)] for node in TREE.positions(np.array([index(name)]))[0]]


def test_a_descriptor_has_a_node_for_each_position():
    assert paths("Pneumonia") == [["C", "C01", "C01.748.610"], ["C", "C08", "C08.381", "C08.381.677"]]


def test_male_and_female_hang_under_a_category_of_their_own():
    assert paths("Male") == [["~", "~D008297"]]


def test_parents_and_grandparents_come_from_every_position():
    row = TREE.descriptor_parents(6)[index("Pneumonia")]
    above = [MESH.descriptors[one].name for one in row if one < len(MESH)]
    assert above == ["Infections", "Lung Diseases", "Respiratory Tract Diseases"]


@given(st.sets(tree_numbers, min_size=1))
def test_each_node_lies_among_the_children_of_its_nearest_ancestor(numbers):
    tree = Tree(Thesaurus([Descriptor(f"D{n}", number, (number,), ()) for n, number in enumerate(numbers)], 2024))
    assert numbers <= set(tree.numbers)
    for node, number in list(enumerate(tree.numbers))[1:]:
        parent = tree.parent[node]
        assert tree.numbers[parent] == max((n for n in tree.numbers if number.startswith(n) and n != number), key=len)
        assert 0 <= node - tree.first_child[parent] < tree.child_count[parent]
        assert tree.lineages(np.array([node]))[0].tolist() == [*tree.path(parent), node]
