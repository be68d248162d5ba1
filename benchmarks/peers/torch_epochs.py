"""Train in PyTorch at its best, eagerly and compiled in turns, and print each epoch's seconds.

Usage: torch_epochs.py NETWORK STAGES DATA.npz BATCH, or with no arguments to print the peak FLOP/s
"""

import json
import sys
import time

import numpy as np
import torch
import torch_networks

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HAS_BFLOAT16 = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()
torch.backends.cudnn.benchmark = True


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments).sum().item()  # waits for the device
    return time.perf_counter() - start


def peak_flops():
    side = 16384 if DEVICE == "cuda" else 2048
    a = torch.randn(side, side, device=DEVICE).to(torch.bfloat16 if HAS_BFLOAT16 else torch.float32)
    # Enough turns to outlast a slow spell of a shared machine.
    return 2 * side**3 / min(seconds(lambda: (a @ a)[0]) for _ in range(200))


def main(name, stages, data, batch):
    arrays, batch = np.load(data), int(batch)
    x, y = (torch.from_numpy(arrays[key]).to(DEVICE) for key in ("x_train", "y_train"))
    x = x.permute(0, 3, 1, 2)
    model = getattr(torch_networks, name)(*json.loads(stages)).to(DEVICE)
    model(x[:2].float())  # sizes the lazy layers
    model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, fused=True)

    def loss_of(inputs, labels):
        with torch.autocast(DEVICE, torch.bfloat16, enabled=HAS_BFLOAT16):
            return torch.nn.functional.cross_entropy(model(inputs / 255), labels)

    def epoch(loss_function):
        for rows in torch.randperm(len(x), device=DEVICE).split(batch):
            optimizer.zero_grad()
            loss = loss_function(x[rows].contiguous(memory_format=torch.channels_last), y[rows])
            loss.backward()
            optimizer.step()
        return loss

    compiled = torch.compile(loss_of, mode="reduce-overhead" if DEVICE == "cuda" else None)
    while True:
        print("epoch", *(seconds(epoch, function) for function in (compiled, loss_of)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else print(peak_flops())
