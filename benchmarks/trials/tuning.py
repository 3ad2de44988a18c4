"""Tuning the norms and low-rank adapters of the blocks that the face head reads.

So that a processor can do it, those blocks see only the inner face's patches, and the earlier ones run once.
"""

from dataclasses import replace

import numpy as np
import timm
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, layer_norm

from fakesift.features import clip, face_vit
from fakesift.features.hardware import processor_precision
from fakesift.features.weights import locate
from fakesift.learning.examples import NO_FOLD
from fakesift.learning.fit_head import fit_head
from trials.bench import DEV, HEADER, weights_of
from trials.faces import HEAD, face_bench

EPOCHS, BATCH, RANK, RATE = 2, 16, 8, 1e-3
WIDTH = 768


def tokens_describer():
    network = clip.Clip(locate(clip.BASE.weights), processor_precision())

    def describe(part):
        tokens = network.embed(torch.from_numpy(np.array(part.pixels))[None])
        for block in network.blocks[: face_vit.FIRST_BLOCK - 1]:
            tokens = block.attend(tokens)
            tokens = block.narrow(block.hidden(tokens)).add_(tokens)
        inner = tokens[0, 1:].unflatten(0, (clip.BASE.grid, clip.BASE.grid))[face_vit._INNER]
        return {"all": torch.cat([tokens[0, 0], inner.flatten()]).half().numpy()}

    return describe


class Adapted(nn.Module):
    def __init__(self, dense):
        super().__init__()
        self.dense, self.down = dense, nn.Linear(dense.in_features, RANK, bias=False)
        self.up = nn.Parameter(torch.zeros(RANK, dense.out_features))

    def forward(self, tokens):
        return self.dense(tokens) + self.down(tokens) @ self.up


def last_blocks():
    network = timm.create_model(
        clip.BASE.architecture, True, pretrained_cfg_overlay={"file": str(locate(clip.BASE.weights))}
    )
    return network.blocks[face_vit.FIRST_BLOCK - 1 : clip.BASE.depth].requires_grad_(False)


def pooled(blocks, rows):
    tokens, found = rows.float().unflatten(1, (-1, WIDTH)), []
    for block in blocks:
        levelled = layer_norm(tokens := block(tokens), (WIDTH,))
        found += [levelled[:, 0], levelled[:, 1:].mean(1)]
    return torch.cat(found, 1)


@torch.no_grad()
def vectors_of(blocks, rows):
    return torch.cat([pooled(blocks, some) for some in rows.split(BATCH)]).half().numpy()


def tuned(rows, fake):
    torch.manual_seed(0)
    for block in (blocks := last_blocks()):
        block.norm1.requires_grad_()
        block.norm2.requires_grad_()
        block.attn.qkv, block.mlp.fc1 = Adapted(block.attn.qkv), Adapted(block.mlp.fc1)
    length = 2 * WIDTH * len(blocks)
    probe = nn.Sequential(nn.BatchNorm1d(length, affine=False), nn.Linear(length, 1))
    nn.init.zeros_(probe[1].weight)
    groups = [{"params": [one for one in blocks.parameters() if one.requires_grad]}, {"params": probe.parameters()}]
    batches = [some for _ in range(EPOCHS) for some in torch.randperm(len(rows)).tensor_split(len(rows) // BATCH)]
    optimiser = torch.optim.Adam(groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [RATE, RATE / 3], total_steps=len(batches))
    for some in batches:
        optimiser.zero_grad()
        logits, truth = probe(pooled(blocks, rows[some]))[:, 0], fake[some].float()
        binary_cross_entropy_with_logits(logits, truth, pos_weight=(~fake).sum() / fake.sum()).backward()
        optimiser.step()
        schedule.step()
    return blocks


def main(corpus, folder):
    bench, describers = face_bench(corpus, folder), {"tokens": tokens_describer()}
    for of in bench.sets:
        bench.describe(describers, of)
    vectors, samples, examples = bench.rows("tokens", ["all"], ["blends"])
    rows, fake = torch.from_numpy(vectors), examples.labels != "real"
    teachers = [examples.collections == name for name in np.unique(examples.collections) if name != DEV]

    def report(name, describe):
        """Each collection is scored by what the other taught, and dev by both."""
        outputs = np.zeros(len(rows))
        for taught in teachers:
            own = replace(
                examples, folds=np.where(taught, NO_FOLD, examples.folds), weights=weights_of(examples, taught)
            )
            outputs += ~taught * fit_head(describe(taught), own, HEAD)[1][:, 0]
        bench.report(name, bench.by_file(samples, outputs))

    print(HEADER)
    frozen = vectors_of(last_blocks(), rows)
    report("Frozen", lambda _: frozen)
    report("Tuned", lambda own: vectors_of(tuned(rows[own], torch.from_numpy(fake[own])), rows))
