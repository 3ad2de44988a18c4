"""Dividing files so that each can be predicted by a model that saw nothing related to it."""

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import Label, Modality
from fakesift.domain.errors import LabelsError

COLLECTION, GROUP = "collection", "group"
GROUP_FOLDS = 5
MAX_COLLECTION_FOLDS = 24
_FEW_COLLECTIONS, _LOPSIDED = 8, 0.8

Strings = NDArray[np.str_]
Numbers = NDArray[np.intp]


def collection_folds(labels: Strings, groups: Numbers, collections: Strings) -> Numbers | None:
    """A fold for each collection, or None if leaving one out would leave out a whole class.

    Past the most folds, collections that are far apart in order share one. So name them by modality first.
    """
    _, first_member, group_index = np.unique(groups, return_index=True, return_inverse=True)
    # A group that spans collections stays whole, in its first file's.
    folds = np.unique(collections[first_member][group_index], return_inverse=True)[1] % MAX_COLLECTION_FOLDS
    return folds if _every_class_is_in_two(folds, labels) else None


def choose_folds(labels: Strings, groups: Numbers, collections: Strings, modalities: Strings) -> tuple[Numbers, str]:
    """The folds, and what they hold out. Recordings share no head with what is seen, so neither limits the other."""
    whole, by = _folds(labels, groups, collections, modalities)
    heard = modalities == Modality.AUDIO
    if by == COLLECTION or heard.all() or not heard.any():
        return whole, by
    for rows, name in ((heard, "recordings"), (~heard, "pictures and video")):
        own, own_by = _folds(labels[rows], groups[rows], collections[rows], modalities[rows])
        if own_by == COLLECTION:
            whole[rows], by = own, f"{COLLECTION} for {name}, and otherwise its {GROUP}"
    return whole, by


def _folds(labels: Strings, groups: Numbers, collections: Strings, modalities: Strings) -> tuple[Numbers, str]:
    """By collection if every class of every modality allows it, else by group."""
    classes = np.char.add(labels, modalities)
    _, first_member, index = np.unique(collections, return_index=True, return_inverse=True)
    of_collection = modalities[first_member][index]
    named = _paired(np.char.add(of_collection, collections), labels == Label.REAL, of_collection)
    if (folds := collection_folds(classes, groups, named)) is not None:
        return folds, COLLECTION
    if (folds := group_folds(classes, groups)) is not None:
        return folds, GROUP
    raise LabelsError("The groups cannot be divided so that each class is both trained on and held out.")


def _paired(collections: Strings, real: NDArray[np.bool_], modalities: Strings) -> Strings:
    """Where there are few, a collection of real files takes the name of one of fakes, so both are left out together.

    Leaving either out alone tips the head towards the other class, by more than it has learned of the forgery.
    """
    paired = collections.copy()
    for modality in np.unique(modalities):
        names, sizes = np.unique(collections[modalities == modality], return_counts=True)
        shares = {name: real[collections == name].mean() for name in names[np.argsort(sizes, kind="stable")[::-1]]}
        reals = [name for name, share in shares.items() if share > _LOPSIDED]
        fakes = [name for name, share in shares.items() if share < 1 - _LOPSIDED]
        for one, other in zip(reals, fakes if len(names) <= _FEW_COLLECTIONS else (), strict=False):
            paired[collections == one] = other
    return paired


def group_folds(labels: Strings, groups: Numbers) -> Numbers | None:
    """Deal the groups of each class round the folds in a fixed random order, or None if a class has too few."""
    fold_of_group: dict[int, int] = {}
    order = np.random.default_rng(0)
    for label in sorted(set(labels), key=lambda label: (len(set(groups[labels == label])), label)):
        for group in order.permutation(np.unique(groups[labels == label])):
            fold_of_group.setdefault(group, len(fold_of_group) % GROUP_FOLDS)
    folds = np.array([fold_of_group[group] for group in groups])
    return folds if _every_class_is_in_two(folds, labels) else None


def _every_class_is_in_two(folds: Numbers, labels: Strings) -> bool:
    return all(len(set(folds[labels == label])) > 1 for label in set(labels))
