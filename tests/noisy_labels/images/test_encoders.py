import pytest
import torch
from torch import nn

from ssl_book.common.errors import BadInput
from ssl_book.common.seeds import torch_rng
from ssl_book.noisy_labels.images.encoders import (
    encode,
    feature_variety,
    make_encoder,
    starting_encoder,
)
from ssl_book.noisy_labels.images.pretraining import pretrain

CPU = torch.device("cpu")


def pixels(*shape):
    return torch.randint(256, shape, generator=torch_rng(0), dtype=torch.uint8)


def test_resnet18_has_the_usual_size_and_keeps_full_resolution_in_its_stem():
    network = make_encoder("resnet18", (3, 32, 32))
    # ImageNet's ResNet-18, less its classifier, with a 3×3 stem for the 7×7.
    expected = 11_689_512 - 513_000 - 64 * 3 * (49 - 9)
    assert sum(w.numel() for w in network.parameters()) == expected
    images = pixels(2, 3, 32, 32)
    assert network[0](images.float()).shape == (2, 64, 32, 32)
    assert encode(network, images, device=CPU).shape == (2, 512)


@pytest.mark.parametrize("shape", [(1, 8, 8), (1, 28, 28), (3, 33, 70), (5, 1, 1)])
@pytest.mark.parametrize("name", ["small", "medium"])
def test_the_small_encoders_take_any_shape(name, shape):
    images = pixels(3, *shape)
    network = starting_encoder(name, images, device=CPU)
    features = encode(network, images, device=CPU)
    assert len(features) == 3 and features.isfinite().all()


@pytest.mark.parametrize("channels", [1, 3])
def test_the_cosine_filters_are_orthonormal_and_never_trained(channels):
    images = pixels(8, channels, 32, 32)
    start = starting_encoder("medium", images, device=CPU)
    filters = start[1].weight.flatten(1)
    torch.testing.assert_close(filters @ filters.T, torch.eye(16))
    assert filters[0].std() < 1e-6  # the smoothest is the mean brightness
    end = pretrain(images, steps=3, encoder="medium", device=CPU).encoder
    assert torch.equal(end[1].weight, start[1].weight)
    assert not torch.equal(end[3].weight, start[3].weight)
    assert encode(end, images, device=CPU).shape == (8, 2048)


def test_the_seed_fixes_the_weights_and_global_state_is_untouched():
    before = torch.get_rng_state()
    a, b, c = (make_encoder("small", (1, 8, 8), seed=s)[0].weight for s in (0, 0, 1))
    assert torch.equal(a, b) and not torch.equal(a, c)
    assert torch.equal(torch.get_rng_state(), before)


def test_features_do_not_depend_on_the_batch_and_the_mode_is_kept():
    images, network = pixels(7, 1, 8, 8), make_encoder("small", (1, 8, 8))
    torch.testing.assert_close(
        encode(network, images, device=CPU, batch_size=1),
        encode(network, images, device=CPU),
    )
    assert all(layer.training for layer in network.modules())


@pytest.mark.parametrize("k", [1, 2, 5])
def test_variety_of_k_equal_directions(k):
    axes = torch.eye(8)[:k]
    variety = feature_variety(3 * torch.cat([axes, -axes]))
    assert (variety.spread, variety.rank) == pytest.approx((1, k))
    assert variety.collapsed == (k == 1)


@pytest.mark.parametrize("value", [0.0, 1.0, float("nan")])
def test_constant_features_have_collapsed(value):
    assert feature_variety(torch.full((10, 4), value)).collapsed


def test_bad_encoders_are_explained():
    with pytest.raises(BadInput, match="resnet50"):
        make_encoder("resnet50", (3, 8, 8))
    with pytest.raises(BadInput, match="Flatten"):
        encode(nn.Identity(), pixels(2, 1, 8, 8), device=CPU)
