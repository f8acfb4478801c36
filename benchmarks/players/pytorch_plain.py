"""pytorch_plain.py SETTINGS: what a practised user would write, with nothing of gresbench in it.

It follows PyTorch's tuning guide: channels_last, cuDNN's search, autocast, fused optimizers and
scaled-dot-product attention. It answers each line with a rate.
"""

import json
import sys
import time

import torch
from torch import nn
from torch.nn import functional

given = json.loads(sys.argv[1])
device, batch = "cuda" if given["kind"] == "gpu" else "cpu", given["batch"]
dtype = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}[given["precision"]]
torch.backends.cudnn.benchmark = True


def conv(inputs, outputs, size, stride=1):
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)


class Bottleneck(nn.Module):
    def __init__(self, inputs, width, stride):
        super().__init__()
        self.residual = nn.Sequential(
            *(*conv(inputs, width, 1), nn.ReLU(inplace=True)),
            *(*conv(width, width, 3, stride), nn.ReLU(inplace=True)),
            *conv(width, 4 * width, 1),
        )
        projection = conv(inputs, 4 * width, 1, stride) if inputs != 4 * width else ()
        self.shortcut = nn.Sequential(*projection)

    def forward(self, x):
        return self.residual(x).add_(self.shortcut(x)).relu_()


def resnet():
    layers, channels = [*conv(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate((3, 4, 6, 3)):
        for index in range(depth):
            layers.append(Bottleneck(channels, 64 << stage, 2 if stage and not index else 1))
            channels = 256 << stage
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2048, 1000))
    model.to(device, memory_format=torch.channels_last)
    images = torch.randn(batch, 3, 224, 224, device=device, dtype=dtype)
    optimizer = torch.optim.SGD(
        model.parameters(), 1e-4, momentum=0.9, nesterov=True, weight_decay=4e-5, fused=True
    )
    images = images.contiguous(memory_format=torch.channels_last)
    return training(model, optimizer, images, batch, 1000), batch


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.attend, self.mix = nn.Linear(768, 3 * 768), nn.Linear(768, 768)
        self.feed = nn.Sequential(nn.Linear(768, 3072), nn.GELU(), nn.Linear(3072, 768))
        self.norms = nn.ModuleList(nn.LayerNorm(768) for _ in range(2))

    def forward(self, x):
        heads = (p.view(batch, 512, 12, 64).transpose(1, 2) for p in self.attend(x).chunk(3, -1))
        attended = functional.scaled_dot_product_attention(*heads).transpose(1, 2)
        x = self.norms[0](x + self.mix(attended.reshape(x.shape)))
        return self.norms[1](x + self.feed(x))


class Bert(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(30522, 768), nn.Parameter(torch.zeros(512, 768))
        self.layers = nn.Sequential(nn.LayerNorm(768), *(Encoder() for _ in range(12)))
        self.head = nn.Sequential(
            nn.Linear(768, 768), nn.GELU(), nn.LayerNorm(768), nn.Linear(768, 30522)
        )
        self.head[-1].weight = nn.init.normal_(self.words.weight, std=0.02)

    def forward(self, tokens):
        return self.head(self.layers(self.words(tokens) + self.positions)[:, :77].flatten(0, 1))


def bert():
    model, tokens = Bert().to(device), torch.randint(30522, (batch, 512), device=device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-4, fused=True)
    return training(model, optimizer, tokens, batch * 77, 30522), batch * 512


def training(model, optimizer, inputs, rows, classes):
    scaler = torch.amp.GradScaler(device, 128, enabled=dtype == torch.float16)
    model = torch.compile(model) if given["compile"] else model

    def step():
        labels = torch.randint(classes, (rows,), device=device)
        with torch.autocast(device, None if dtype == torch.float32 else dtype, dtype.itemsize == 2):
            loss = functional.cross_entropy(model(inputs), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    return step


def gemm():
    side, times = (8192, 32) if device == "cuda" else (2048, 1)
    left, right, result = (torch.randn(side, side, device=device, dtype=dtype) for _ in range(3))

    def step():
        for _ in range(times):
            torch.mm(left, right, out=result)

    return step, times * 2 * side**3 / 1e9


def seconds(step, steps):
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.get_device_module(device).synchronize()
    return time.perf_counter() - start


step, samples = {"resnet50_v1.5": resnet, "bert_base": bert, "gemm": gemm}[given["model"]]()
for _ in sys.stdin:
    seconds(step, 1 + given["warmup_steps"])
    print(given["steps"] * samples / seconds(step, given["steps"]))
