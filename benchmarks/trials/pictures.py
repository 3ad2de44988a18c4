"""Ways to find generated pictures, each with every training collection left out in turn."""

from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch.nn.functional import layer_norm

from fakesift.features import clip
from fakesift.features.hardware import processor_precision
from fakesift.features.shearlets import Shearlets
from fakesift.features.vit import views_of
from fakesift.features.weights import locate
from fakesift.learning.augment import Augmentation
from fakesift.learning.augment_picture import polish, recompress, reframe
from fakesift.learning.fit_head import HeadSettings
from fakesift.learning.style_transfer import Restyled
from fakesift.learning.triplet import fit_triplet
from fakesift.media.parts import Kind
from fakesift.media.pictures import decode_picture
from trials.bench import DEV, HEADER, Bench, copies, sampled
from trials.large import large_network

MOST_FILES = 80
HEAD, SMALL_HEAD = HeadSettings(768, 0.03, blind_to_real_collections=True), HeadSettings(128, 0.2)
LARGE_BLOCKS = range(9, 18)


def base_describer():
    """The default's class tokens, and what else its two passes could give at no cost."""
    network = clip.Clip(locate(clip.BASE.weights), processor_precision())

    def describe(part):
        found = {}
        for view, pixels, depth in zip(("overview", "close-up"), views_of(part.pixels), (11, 8), strict=True):
            tokens, firsts, patches = network.embed(torch.from_numpy(pixels)[None]), [], []
            for number, block in enumerate(network.blocks[:depth], 1):
                hidden = block.hidden(tokens := block.attend(tokens, 1 if number == depth else None))
                tokens = block.narrow(hidden).add_(tokens)
                levelled = layer_norm(tokens[0], (768,))
                firsts += [levelled[0]] * (number >= 5)
                if 5 <= number < depth:
                    patches.append(levelled[1:].mean(0))
                if number >= 5:
                    found |= {f"{view} {number} units": hidden[0].mean(0), f"{view} {number} first": hidden[0, 0]}
            found |= {view: torch.cat(firsts), f"{view} patches": torch.cat(patches)}
        return {name: one.half().numpy() for name, one in found.items()}

    return describe


def large_describer(usual_pictures):
    """Class tokens of the overview from ViT-L/14's middle blocks."""
    tokens_of = large_network(LARGE_BLOCKS[-1], [views_of(pixels)[0] for pixels in usual_pictures])
    firsts = np.s_[LARGE_BLOCKS[0] - 1 :, 0]
    return lambda part: {"overview": tokens_of(views_of(part.pixels)[0])[firsts].flatten().half().numpy()}


def polished(file, digest):
    chance = Random(digest)
    return recompress(polish(reframe(decode_picture(file).pixels, chance), chance), chance)


def by_triplet(bench, vectors):
    """How much nearer the fakes than the reals a file lies, in an embedding trained without its collection."""
    rows = np.float32((vectors - vectors.mean(0, float)) / vectors.std(0, float))
    rows, scores = rows / np.linalg.norm(rows, axis=1, keepdims=True), np.zeros(len(rows))
    for name in np.unique(bench.collections):
        fake = bench.fake[taught := ~np.isin(bench.collections, [name, DEV])]
        points, left_out = rows @ fit_triplet(rows[taught], fake, np.ones(len(fake))), bench.collections == name
        reals, fakes = (points[taught][side].mean(0) for side in (~fake, fake))
        scores[left_out] = (points[left_out] - (reals + fakes) / 2) @ (fakes - reals)
    return scores


def main(corpus, folder):
    judged = sampled(corpus, ["generated-image"], MOST_FILES)
    reals = [one for one in judged if not one.fake and one.collection != DEV]
    styles = Random(0).choices(reals, k=len(judged))
    restyled = [replace(one, view=Restyled(style.path, "")) for one, style in zip(judged, styles, strict=True)]
    restyled = [one for one in restyled[::4] if one.collection != DEV]
    extras = {
        "restyled": ("A quarter restyled as well", restyled),
        "edited": ("The same quarter with the usual edits", copies(restyled, Augmentation(1, edited=True))),
        "polished": ("A third of the reals polished as well", copies(reals[::3], polished)),
    }
    bench = Bench(folder, Kind.SCENE, judged, **{name: samples for name, (_, samples) in extras.items()})
    base, shearlets = {"base": base_describer()}, Shearlets(Shearlets.current)
    bench.describe(base | {"shearlets": lambda part: {"all": shearlets.extract(part).vector}})
    views = ["overview", "close-up"]

    def trial(name, names=views, settings=HEAD, **options):
        return bench.report(name, bench.scores("base", names, settings, **options))

    print(HEADER)
    default = trial("The default's head")
    trial("Not blind to what parts real collections", settings=replace(HEAD, blind_to_real_collections=False))
    paired = {one.collection for one in reals} & {one.collection for one in judged if one.fake}
    trial("Collections with both classes weigh 3 times", weigh=lambda one: 1 + 2 * (one.collection in paired))
    errors = {key: 1 - auc for key, auc in bench.by_collection(default).items()}
    trial("Collections weigh by their error", weigh=lambda one: 0.02 + errors.get((one.collection, one.fake), 0))
    trial("Mean patch tokens as well", [*views, "overview patches", "close-up patches"])
    trial("Mean hidden units as well", [*views, "overview 7 units", "overview 9 units", "close-up 7 units"])
    alone = bench.report("Shearlets", bench.scores("shearlets", ["all"], SMALL_HEAD))
    bench.report("Shearlets, with the default's", bench.joined(default, alone))
    vectors, numbers = bench.vectors("base", views)
    assert len(numbers) == len(judged)
    alone = bench.report("Triplet embedding", by_triplet(bench, vectors))
    bench.report("Triplet embedding, with the default's", bench.joined(default, alone))
    for name, (words, _) in extras.items():
        bench.describe(base, name)
        trial(words, extras=[name])

    trial("The overview alone", ["overview"])
    with reals[0].path.open("rb") as first, reals[-1].path.open("rb") as last:
        bench.describe({"large": large_describer([decode_picture(file).pixels for file in (first, last)])})
    alone = bench.report("ViT-L/14 on the overview", bench.scores("large", ["overview"], HEAD))
    bench.report("ViT-L/14, with the default's", bench.joined(default, alone))
