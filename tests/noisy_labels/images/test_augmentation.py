import colorsys
import math

import pytest
import torch
from torch.nn import functional as F

from ssl_book.common.errors import BadInput
from ssl_book.common.seeds import torch_rng
from ssl_book.noisy_labels.images.augmentation import Augmentation, _crop, _recolour


def pixels(*shape):
    return torch.randint(256, shape, generator=torch_rng(0), dtype=torch.uint8)


def test_crop_matches_grid_sample_with_and_without_mirroring():
    x = pixels(4, 3, 9, 14) / 255
    left, width = torch.tensor([0, 0.2, 1, 0.9]), torch.tensor([1, 0.5, -1, -0.3])
    top, height = torch.tensor([0, 0.1, 0.5, 0]), torch.tensor([1, 0.8, 0.5, 0.2])
    theta = torch.zeros(4, 2, 3)
    theta[:, 0, 0], theta[:, 0, 2] = width, 2 * left + width - 1
    theta[:, 1, 1], theta[:, 1, 2] = height, 2 * top + height - 1
    grid = F.affine_grid(theta, x.shape, align_corners=False)
    expected = F.grid_sample(x, grid, padding_mode="border", align_corners=False)
    torch.testing.assert_close(_crop(x, left, top, width, height), expected)


def test_a_third_of_a_turn_takes_red_to_green_and_no_saturation_to_grey():
    red = torch.tensor([1.0, 0, 0]).view(1, 3, 1, 1).repeat(2, 1, 1, 1)
    out = _recolour(red, torch.tensor([1.0, 0]), torch.full((2,), 2 * math.pi / 3))
    expected = torch.tensor([colorsys.hsv_to_rgb(1 / 3, 1, 1), [1 / 3] * 3])
    torch.testing.assert_close(out.flatten(1), expected)


@pytest.mark.parametrize("shape", [(5, 1, 8, 8), (1, 3, 7, 12), (2, 4, 1, 1)])
def test_any_shape_stays_in_range_and_strength_zero_changes_nothing(shape):
    images = pixels(*shape) / 255
    before = images.clone()
    torch.testing.assert_close(Augmentation(0)(images, torch_rng(0)), images)
    views = Augmentation(2)(images, torch_rng(0))
    assert views.shape == shape and views.min() >= 0 and views.max() <= 1
    assert torch.equal(images, before)


def test_each_image_has_its_own_view_and_the_seed_fixes_them():
    copies = pixels(1, 3, 8, 8).expand(50, -1, -1, -1)
    views = Augmentation()(copies, torch_rng(1))
    assert len(views.flatten(1).unique(dim=0)) == 50
    with torch.autocast("cpu"), torch.device("meta"):
        assert torch.equal(Augmentation()(copies, torch_rng(1)), views)


def test_views_move_further_as_strength_grows():
    images = pixels(500, 3, 8, 8)
    moved = [
        float((Augmentation(s)(images, torch_rng(0)) - images / 255).abs().mean())
        for s in (0.1, 0.4, 0.8, 1.2)
    ]
    assert moved == sorted(set(moved))


@pytest.mark.parametrize(("flip", "share"), [(True, 0.5), (False, 0.0)])
def test_half_the_views_are_mirrored_unless_flip_is_off(flip, share):
    ramp = torch.linspace(0.1, 0.5, 8).expand(4000, 1, 8, 8)
    views = Augmentation(flip=flip)(ramp, torch_rng(0))
    mirrored = (views[:, 0, 0, 0] > views[:, 0, 0, -1]).float().mean()
    assert abs(mirrored - share) < 0.04  # five standard errors


@pytest.mark.parametrize(
    "options", [{"strength": -1}, {"strength": math.nan}, {"min_area": 0}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(BadInput, match=next(iter(options))):
        Augmentation(**options)
