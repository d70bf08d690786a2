"""The noise generators, on every kind of input that they accept or refuse."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare
from sklearn.datasets import load_digits

from ssl_book.common.errors import BadInput
from ssl_book.common.seeds import numpy_rng
from ssl_book.noisy_labels.generators import (
    CIFAR10_PAIRS,
    asymmetric_noise,
    circular_noise,
    instance_noise,
    symmetric_noise,
    transition_matrix,
)

BALANCED = np.arange(20_000) % 10
CIFAR10 = ["airplane", "automobile", "bird", "cat", "deer"]
CIFAR10 += ["dog", "frog", "horse", "ship", "truck"]


def as_list(labels):
    return labels.tolist() if hasattr(labels, "tolist") else list(labels)


def pictures(n, shape=(4, 3)):
    return numpy_rng(0, "pictures").integers(256, size=(n, *shape), dtype=np.uint8)


def reverse_classes(labels, rate, **options):
    names = sorted(set(as_list(labels)))
    mapping = dict(zip(names, reversed(names), strict=True))
    return asymmetric_noise(labels, rate, mapping, **options)


def on_pictures(labels, rate, **options):
    return instance_noise(pictures(len(labels)), labels, rate, **options)


every_generator = pytest.mark.parametrize(
    "generate", [symmetric_noise, reverse_classes, circular_noise, on_pictures]
)
both_conventions = pytest.mark.parametrize("rate_is", ["selected", "wrong"])

GAPPED = [-3, 7, 70, 100] * 10
WORDS = ["ant", "bee", "caterpillar", "dragonfly"] * 10
CONTAINERS = {
    "list": GAPPED,
    "tuple": tuple(GAPPED),
    "list of strings": WORDS,
    "list of NumPy integers": list(np.array(GAPPED)),
    "int8 array": np.array(GAPPED, np.int8),
    "float array": np.array(GAPPED, float),
    "string array": np.array(WORDS),
    "object array": np.array(WORDS, object),
    "series": pd.Series(WORDS, index=range(40, 0, -1)),
    "categorical": pd.Series(WORDS, dtype="category"),
    "tensor": torch.tensor(GAPPED),
    "int16 tensor": torch.tensor(GAPPED, dtype=torch.int16),
    "bfloat16 tensor": torch.tensor(GAPPED, dtype=torch.bfloat16),
}


@every_generator
@pytest.mark.parametrize("kind", CONTAINERS)
def test_any_container_gives_the_same_noise_and_is_left_alone(generate, kind):
    labels = copy.deepcopy(CONTAINERS[kind])
    result = generate(labels, 0.5, seed=3)
    assert as_list(labels) == as_list(CONTAINERS[kind])
    on_codes = generate(np.arange(40) % 4, 0.5, seed=3)
    assert as_list(result.labels) == [as_list(labels)[c] for c in on_codes.labels]
    if isinstance(labels, list | tuple):
        assert isinstance(result.labels, list)
    elif isinstance(labels, pd.Series):
        assert isinstance(result.labels, np.ndarray)
    else:
        assert type(result.labels) is type(labels)
        assert result.labels.dtype == labels.dtype


@every_generator
@both_conventions
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(extra=st.lists(st.sampled_from([2, 50]), max_size=30), rate=st.floats(0, 1))
def test_the_accounts_add_up(generate, rate_is, extra, rate):
    labels = np.array([2, 50, *extra])
    result = generate(labels, rate, rate_is=rate_is)
    changed = np.flatnonzero(result.labels != labels)
    assert len(result.selected) == round(rate * len(labels))
    assert np.all(np.diff(result.selected) > 0)
    assert set(changed) <= set(result.selected)
    assert result.realised_rate == len(changed) / len(labels)
    if rate_is == "wrong":
        assert changed.tolist() == result.selected.tolist()


@every_generator
@both_conventions
def test_rate_zero_returns_a_copy(generate, rate_is):
    labels = np.array(GAPPED)
    result = generate(labels, 0, rate_is=rate_is)
    assert result.labels.tolist() == GAPPED
    assert not np.shares_memory(result.labels, labels)
    assert (len(result.selected), result.realised_rate) == (0, 0)


@every_generator
def test_rate_one_with_an_empty_class_and_a_class_of_one(generate):
    labels = ["a"] * 9 + ["c"]
    result = generate(labels, 1, classes=["a", "b", "c"], rate_is="wrong")
    assert result.selected.tolist() == list(range(10))
    assert result.realised_rate == 1


@every_generator
def test_a_single_class_cannot_change(generate):
    assert generate([5, 5], 1).labels == [5, 5]
    assert generate([5, 5], 0, rate_is="wrong").labels == [5, 5]
    with pytest.raises(BadInput, match="wrong"):
        generate([5, 5], 1, rate_is="wrong")


@every_generator
def test_the_seed_decides(generate):
    first, again, other = (generate(GAPPED, 0.5, seed=s) for s in (1, 1, 2))
    assert first.labels == again.labels != other.labels


@every_generator
def test_a_percentage_is_refused_with_a_hint(generate):
    with pytest.raises(BadInput, match=r"rate=40.*write 0\.4$"):
        generate(GAPPED, 40)


@every_generator
@pytest.mark.parametrize("rate", [-0.1, 101, np.nan, np.inf, "0.4", None, True])
def test_bad_rates_are_refused(generate, rate):
    with pytest.raises(BadInput, match="rate="):
        generate(GAPPED, rate)


@every_generator
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate_is": "flipped"}, "flipped"),
        ({"seed": -1}, "seed"),
        ({"classes": [-3, 7, 70]}, "100 is not in classes"),
        ({"classes": [-3, 7, 7, 70, 100]}, "7 twice"),
        ({"classes": 4}, "classes"),
    ],
)
def test_bad_options_are_refused(generate, options, message):
    with pytest.raises(BadInput, match=message):
        generate(GAPPED, 0.5, **options)


@pytest.mark.parametrize(
    "labels",
    [[], "cat", 3, [1, "a"], ["a", 1], ["a", None], [0.5], [np.nan], np.eye(3)],
    ids=repr,
)
def test_bad_labels_are_refused_in_one_line(labels):
    with pytest.raises(BadInput, match="labels") as refusal:
        symmetric_noise(labels, 0.5)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (np.array(["a"]), ["a", "a longer name"]),
        (np.array([1], np.uint8), [1, 300]),
        (torch.tensor([1], dtype=torch.uint8), [1, -1]),
    ],
)
def test_the_dtype_widens_for_a_class_that_does_not_fit(labels, classes):
    assert circular_noise(labels, 1, classes=classes).labels.tolist() == classes[1:]


def test_tensors_stay_on_their_device():
    labels, images = torch.tensor(GAPPED), torch.from_numpy(pictures(40))
    with torch.device("meta"):
        result = instance_noise(images, labels, 0.5)
    assert result.labels.device == labels.device


@pytest.mark.parametrize("generate", [symmetric_noise, on_pictures])
def test_half_selected_leaves_45_percent_wrong(generate):
    five_sigma = 5 * np.sqrt(10_000 * 0.9 * 0.1) / 20_000
    assert generate(BALANCED, 0.5).realised_rate == pytest.approx(0.45, abs=five_sigma)
    assert generate(BALANCED, 0.5, rate_is="wrong").realised_rate == 0.5


@pytest.mark.parametrize("generate", [symmetric_noise, on_pictures])
@pytest.mark.parametrize(("rate_is", "least"), [("selected", 0), ("wrong", 1)])
def test_new_labels_are_uniform_even_on_empty_classes(generate, rate_is, least):
    result = generate(np.zeros(5000, int), 1, classes=range(5), rate_is=rate_is)
    assert chisquare(np.bincount(result.labels, minlength=5)[least:]).pvalue > 1e-6


def test_the_selection_is_spread_evenly():
    selected = symmetric_noise(BALANCED, 0.1).selected
    assert chisquare(np.bincount(selected // 1000, minlength=20)).pvalue > 1e-6


def test_a_swap_is_made_at_once():
    result = asymmetric_noise(["cat"] * 100 + ["dog"] * 100, 1)
    assert result.labels == ["dog"] * 100 + ["cat"] * 100
    assert result.realised_rate == 1


def test_a_chain_moves_one_step():
    assert asymmetric_noise([1, 2, 3], 1, {1: 2, 2: 3}).labels == [2, 3, 3]


def test_cifar10_pairs_by_number_and_by_name():
    expected = [0, 1, 0, 5, 7, 3, 6, 7, 8, 1]
    assert asymmetric_noise(list(range(10)), 1).labels == expected
    assert asymmetric_noise(CIFAR10, 1).labels == [CIFAR10[c] for c in expected]
    assert asymmetric_noise(CIFAR10, 1, CIFAR10_PAIRS).realised_rate == 0.5


def test_a_mapping_may_name_empty_classes():
    assert asymmetric_noise(["cat", "ship"], 1).labels == ["dog", "ship"]
    assert asymmetric_noise([6, 8], 1).labels == [6, 8]
    assert asymmetric_noise([1, 2], 1, {1: 9, 5: 2}).labels == [9, 2]


def test_asymmetric_noise_reaches_an_exact_share_if_it_can():
    assert asymmetric_noise(BALANCED, 0.4, rate_is="wrong").realised_rate == 0.4
    with pytest.raises(BadInput, match="only 10000 can change"):
        asymmetric_noise(BALANCED, 0.6, rate_is="wrong")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "ant.*pass mapping"),
        ({"mapping": {}}, "mapping is empty"),
        ({"mapping": [("ant", "bee")]}, "pass a dict"),
        ({"mapping": {0: 1}}, "labels such as 'ant'"),
        ({"mapping": {"ant": 1}}, "strings only"),
        ({"mapping": {"ant": "bea"}, "classes": WORDS[:4]}, "'bea' is not in"),
    ],
)
def test_bad_mappings_are_refused(options, message):
    with pytest.raises(BadInput, match=message):
        asymmetric_noise(WORDS, 0.5, **options)


def test_circular_noise_follows_the_order_of_the_classes():
    assert circular_noise([70, 3, 10], 1).labels == [3, 10, 70]
    assert circular_noise([70, 3, 10], 1, classes=[70, 10, 5, 3]).labels == [10, 70, 5]
    assert circular_noise(["a", "c"], 1, classes=set("abcdef")).labels == ["b", "d"]


@pytest.mark.parametrize("shape", [(), (5,), (32, 32, 3)])
def test_instance_noise_matches_a_plain_search(shape):
    images, labels = pictures(300, shape), np.arange(300) % 3
    result = instance_noise(images, labels, 0.2)
    assert labels[result.anchors].tolist() == [0, 1, 2]
    expected = []
    for anchor in result.anchors:
        squares = (images.astype(int) - images[anchor].astype(int)) ** 2
        distance = squares.reshape(300, -1).sum(axis=1)
        members = np.flatnonzero(labels == labels[anchor])
        expected += sorted(members, key=lambda i: (i != anchor, distance[i]))[:20]
    assert result.selected.tolist() == sorted(expected)


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("seed", range(8))
def test_black_is_not_next_to_white(convert, seed):
    greys = np.array([0, 5, 250, 255], np.uint8).repeat(3072).reshape(4, 32, 32, 3)
    result = instance_noise(convert(greys), [0] * 4, 0.5, seed=seed)
    assert result.selected.tolist() == ([0, 1] if result.anchors[0] < 2 else [2, 3])


IMAGE_FORMS = {
    "float64": lambda x: x.astype(float),
    "float16": lambda x: x.astype(np.float16),
    "channels first": lambda x: x.transpose(0, 2, 1),
    "tensor": torch.tensor,
    "float64 tensor": lambda x: torch.tensor(x).double(),
    "tensor with gradient": lambda x: torch.tensor(x).float().requires_grad_(),
    "bfloat16 tensor": lambda x: torch.tensor(x).bfloat16(),
    "nested lists": lambda x: x.tolist(),
    "list of arrays": lambda x: list(x.astype(float)),
    "list of tensors": lambda x: list(torch.tensor(x).double().requires_grad_()),
    "data frame": lambda x: pd.DataFrame(x.reshape(len(x), -1)),
}


@pytest.mark.parametrize("form", IMAGE_FORMS)
def test_any_form_of_images_gives_the_same_noise_and_is_left_alone(form):
    def values(images):
        rows = images.to_numpy() if form == "data frame" else images
        return [as_list(row) for row in rows]

    images = IMAGE_FORMS[form](pictures(40))
    before = copy.deepcopy(values(images))
    assert instance_noise(images, WORDS, 0.5).labels == on_pictures(WORDS, 0.5).labels
    assert values(images) == before


@pytest.mark.parametrize("seed", range(4))
def test_among_identical_images_the_anchor_comes_first(seed):
    result = instance_noise(np.zeros((50, 2)), [0] * 50, 0.02, seed=seed)
    assert result.selected.tolist() == result.anchors.tolist()


def test_each_class_gets_its_share_and_the_total_is_exact():
    images, labels = load_digits(return_X_y=True)
    selected = instance_noise(images, labels, 0.1).selected
    assert len(selected) == 180
    fair = 180 * np.bincount(labels) / len(labels)
    assert np.abs(np.bincount(labels[selected]) - fair).max() < 1


@pytest.mark.parametrize("n_classes", [1, 10])
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_instance_noise_never_copies_all_the_images(n_classes, axes):
    images = pictures(3000, (32, 32, 3)).transpose(axes)
    tracemalloc.start()
    try:
        instance_noise(images, np.arange(3000) % n_classes, 0.4)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < images.nbytes / 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.zeros((2, 4)), "2 images for 3 labels"),
        (None, "0 images"),
        (np.array([[0], [np.nan], [1]]), "image 1 holds NaN"),
        (np.array([[0], [1], [np.inf]]), "image 2 holds NaN or infinity"),
        ([np.zeros(2), np.zeros(3), np.zeros(2)], "one shape"),
        (["a.png", "b.png", "c.png"], "must be numbers"),
    ],
)
def test_bad_images_are_refused(images, message, seed):
    with pytest.raises(BadInput, match=message):
        instance_noise(images, [0, 0, 0], 0.5, seed=seed)


def test_transition_matrix_counts_by_row():
    matrix = transition_matrix(list("aaaac"), np.array(list("aaabc")))
    assert list(matrix.index) == list(matrix.columns) == ["a", "b", "c"]
    assert matrix.to_numpy().tolist() == [[0.75, 0.25, 0], [0, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("noisy", [[1], ["1", "2"]])
def test_transition_matrix_refuses_labels_that_do_not_match(noisy):
    with pytest.raises(BadInput, match="noisy"):
        transition_matrix([1, 2], noisy)
