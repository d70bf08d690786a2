import copy
import math
from collections import deque

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from ssl_book.common.seeds import torch_rng
from ssl_book.noisy_labels.images.encoders import make_encoder
from ssl_book.noisy_labels.images.moco import Follower, KeyQueue, MoCo, info_nce
from ssl_book.noisy_labels.images.training import seeded


def units(n, seed):
    return F.normalize(torch.randn(n, 6, generator=torch_rng(seed)).double(), dim=1)


@pytest.fixture
def model():
    encoder = make_encoder("small", (1, 8, 8))
    width = encoder(torch.zeros(2, 1, 8, 8)).shape[1]
    with seeded(0, "test"):
        return MoCo(encoder, width, queue_length=20).train()


def views(n, seed):
    return torch.rand(n, 1, 8, 8, generator=torch_rng(seed))


def test_loss_matches_a_slow_loop():
    q, k, negatives = units(5, 0), units(5, 1), units(9, 2)
    excluded = torch.rand(5, 9, generator=torch_rng(3)) < 0.3
    total = 0.0
    for i in range(5):
        own = math.exp(q[i] @ k[i] / 0.2)
        rest = [math.exp(q[i] @ n / 0.2) for n in negatives[~excluded[i]]]
        total -= math.log(own / (own + sum(rest)))
    assert float(info_nce(q, k, negatives, 0.2, excluded)) == pytest.approx(total / 5)


@pytest.mark.parametrize("length", [1, 4, 7, 50])
@pytest.mark.parametrize("batch", [1, 3, 7, 16])
def test_queue_holds_the_latest_keys_at_any_sizes(length, batch):
    queue, latest = KeyQueue(length, 2), deque([-1] * length, maxlen=length)
    for rows in torch.arange(23).split(batch):
        queue.push(rows[:, None].float().expand(-1, 2), rows)
        latest.extend(rows.tolist())
        assert queue.owners.tolist() == list(latest)
        assert torch.equal(queue.keys[:, 0], queue.owners.clamp(min=0).float())


def test_an_image_is_never_its_own_negative_and_nor_is_an_empty_place(model):
    same = torch.full((4,), 3)
    for step in range(3):
        loss = model(views(4, step), views(4, step + 9), same)
        loss.backward()
        assert loss == 0
    assert all(w.grad.isfinite().all() for w in model.online.parameters())
    assert model(views(4, 0), views(4, 1), same + 1) > 0.1


def test_a_key_depends_on_no_other_image_of_either_batch(model):
    twin, rows = copy.deepcopy(model), torch.arange(8)
    second = views(8, 1)
    model(views(8, 0), second, rows)
    twin(5 * views(8, 2), torch.cat([5 * views(7, 3), second[-1:]]), rows)
    torch.testing.assert_close(model.queue.keys[-1], twin.queue.keys[-1])
    assert not torch.allclose(model.queue.keys[-2], twin.queue.keys[-2], atol=1e-3)


def test_follower_closes_the_gap_geometrically_in_weights_and_statistics():
    leader = nn.BatchNorm1d(3)
    follower = Follower(leader, 0.9).train()
    with torch.no_grad():
        leader.bias += 1
        leader.running_mean += 1
    for _ in range(5):
        follower.follow(leader)
    for value in (follower.network.bias, follower.network.running_mean):
        torch.testing.assert_close(value, torch.full((3,), 1 - 0.9**5))
    assert not follower.network.training and not follower.network.bias.requires_grad
