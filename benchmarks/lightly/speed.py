"""Images a second in pre-training: ours against lightly with torchvision's transforms.

Both sides train the same encoder and heads with AdamW, on the same cores and in the
same precision. Each takes one view through the trained network and one through the
trailing one. The rival gets the better of loading in its own process or in a worker.
"""

import copy
import os
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from statistics import median
from typing import Any

import torch
from lightly.loss import NegativeCosineSimilarity, NTXentLoss
from lightly.models.utils import update_momentum
from lightly.transforms.multi_view_transform import MultiViewTransform
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from ssl_book.common.devices import device_name, has_fast_bfloat16
from ssl_book.noisy_labels.images.encoders import starting_encoder
from ssl_book.noisy_labels.images.moco import projection_head
from ssl_book.noisy_labels.images.pretraining import pretrain

CPU, BATCH, STEPS, ROUNDS = torch.device("cpu"), 256, 40, 3
THREADS = torch.get_num_threads()


class Views(Dataset[Any]):
    """Two views of each grey image: a crop, a flip and two changes of tone, as ours."""

    def __init__(self, images: Tensor) -> None:
        self.images = [Image.fromarray(image[0]) for image in images.numpy()]
        steps = [
            transforms.RandomResizedCrop(28, scale=(0.5, 1)),
            transforms.RandomHorizontalFlip(),
            transforms.ColorJitter(brightness=0.4, contrast=0.4),
            transforms.ToTensor(),
        ]
        self.transform = MultiViewTransform([transforms.Compose(steps)] * 2)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Any:
        return self.transform(self.images[index])


def rival(images: Tensor, views: Views, method: str, workers: int) -> None:
    torch.set_num_threads(max(1, THREADS - workers))
    encoder = starting_encoder("small", images, device=CPU)
    online = nn.Sequential(encoder, projection_head(1024, 64)).train()
    target = copy.deepcopy(online).requires_grad_(False)
    predictor: nn.Module = nn.Identity()
    criterion = NTXentLoss(temperature=0.2, memory_bank_size=(1024, 64))
    if method == "byol":
        predictor, criterion = projection_head(64, 64), NegativeCosineSimilarity()
    weights = [*online.parameters(), *predictor.parameters()]
    optimizer = torch.optim.AdamW(weights, lr=3e-3, fused=True)
    loader = DataLoader(views, BATCH, shuffle=True, num_workers=workers)
    for first, second in islice(loader, STEPS):
        update_momentum(online, target, m=0.98)
        with torch.autocast("cpu", torch.bfloat16, has_fast_bfloat16(CPU)):
            queries, keys = predictor(online(first)), target(second)
        optimizer.zero_grad()
        criterion(queries.float(), keys.float()).backward()
        optimizer.step()
    torch.set_num_threads(THREADS)


def rates(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The median images a second of each job. The jobs take turns."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: STEPS * BATCH / median(each) for name, each in seconds.items()}


def main() -> None:
    shape, generator = (STEPS * BATCH, 1, 28, 28), torch.Generator().manual_seed(0)
    images = torch.randint(256, shape, generator=generator, dtype=torch.uint8)
    views = Views(images)
    print(f"{device_name(CPU)}, torch {torch.__version__}")
    for method in ("moco", "byol"):
        jobs: dict[str, Callable[[], object]] = {
            f"lightly, {n} workers": partial(rival, images, views, method, n)
            for n in sorted({0, os.cpu_count() or 1})
        }
        jobs["ours"] = partial(pretrain, images, method, steps=STEPS, device=CPU)
        found = rates(jobs)
        ours = found.pop("ours")
        rivals = ", ".join(f"{name}: {rate:.0f}" for name, rate in found.items())
        ratio = ours / max(found.values())
        print(f"{method}: ours: {ours:.0f} images a second; {rivals}; {ratio:.1f}×")


if __name__ == "__main__":
    main()
