"""Dividing files so that each can be predicted by a model that saw nothing related to it."""

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.errors import LabelsError

GROUP_FOLDS = 5
MAX_COLLECTION_FOLDS = 24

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
    """The folds, and what they hold out: 'collection' if every class of every modality allows it, else 'group'."""
    classes = np.char.add(labels, modalities)
    _, first_member, index = np.unique(collections, return_index=True, return_inverse=True)
    named = np.char.add(modalities[first_member][index], collections)
    if (folds := collection_folds(classes, groups, named)) is not None:
        return folds, "collection"
    if (folds := group_folds(classes, groups)) is not None:
        return folds, "group"
    raise LabelsError("The groups cannot be divided so that each class is both trained on and held out.")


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
