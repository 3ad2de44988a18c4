"""Finding every face in a picture with MTCNN, and cropping it.

facenet-pytorch's driver is not used: it takes several times as long, and misses faces that fill the picture.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from fakesift.domain.limits import MIN_FACE_PX, MIN_FACE_SHARE
from fakesift.media import mtcnn

cv2.setNumThreads(1)  # Files are spread over the cores already.

CROP_PX = 224
_CROP_MARGIN = 1.05  # Many training sets are cropped this tightly, so anything wider would give them away.
_CELL_PX, _CELL_STRIDE_PX, _GAP_PX = 12, 2, 4
_PYRAMID_STEP = 0.5**0.5
_PROPOSED, _REFINED, _CONFIRMED = 0.7, 0.75, 0.95
_BATCH = 256
Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Face:
    """In the picture's pixels. `landmarks` is (5, 2): x and y of the eyes, the nose and the corners of the mouth."""

    box: NDArray[np.float32]
    landmarks: NDArray[np.float32]

    def square(self, size: tuple[int, int]) -> tuple[float, float, float, float]:
        """The region to crop. It is moved and shrunk to fit the picture, since padding would be a trace of its own."""
        side = min(_CROP_MARGIN * float((self.box[2:] - self.box[:2]).max()), *size)
        centre = (self.box[:2] + self.box[2:]).astype(float) / 2
        left, top = np.clip(centre - side / 2, 0, np.subtract(size, side)).tolist()
        return left, top, min(left + side, size[0]), min(top + side, size[1])

    def crop(self, pixels: Image.Image) -> Image.Image:
        return pixels.resize((CROP_PX, CROP_PX), Image.Resampling.BICUBIC, box=self.square(pixels.size))


@torch.inference_mode()
def find_faces(pixels: Image.Image) -> list[Face]:
    """The largest first."""
    least_px = max(MIN_FACE_PX, MIN_FACE_SHARE * min(pixels.size))
    octaves = [np.asarray(pixels)]
    while min(octaves[-1].shape[:2]) >= 2 * _CELL_PX:
        octaves.append(cv2.resize(octaves[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))

    boxes = _proposals(octaves, _CELL_PX / least_px)
    if not len(boxes):
        return []
    chances, shifts = _look("rnet", octaves, boxes, 24)
    kept = _best(boxes, chances, _REFINED, overlap=0.5)
    if not len(boxes := _squared(_shifted(boxes[kept], shifts[kept]))):
        return []
    chances, shifts, points = _look("onet", octaves, boxes, 48)
    landmarks = boxes[:, None, :2] + points.view(-1, 2, 5).mT * (boxes[:, None, 2:] - boxes[:, None, :2])
    boxes = _shifted(boxes, shifts)

    faces: list[Face] = []
    for index in _best(boxes, chances, _CONFIRMED, overlap=0.4).tolist():
        face = Face(boxes[index].numpy(), landmarks[index].numpy())
        if _side(face) >= 0.9 * least_px and not any(_holds(face, other) or _holds(other, face) for other in faces):
            faces.append(face)
    return sorted(faces, key=_side, reverse=True)


def _proposals(octaves: list[Pixels], scale: float) -> Tensor:
    """Every level of the pyramid is laid on one grey canvas, so that the network is called once."""
    height, width = octaves[0].shape[:2]
    levels = []
    while min(height, width) * scale >= _CELL_PX - _GAP_PX:
        levels.append((round(width * scale), round(height * scale)))
        scale *= _PYRAMID_STEP
    if not levels:
        return torch.zeros(0, 4)
    corners, left, top, column_width = [], _GAP_PX, _GAP_PX, levels[0][0]
    canvas_height = round(levels[0][1] * 1.22) + 3 * _GAP_PX  # Room for the second and third in one column
    for level_width, level_height in levels:
        if top + level_height + _GAP_PX > canvas_height:
            left, top, column_width = left + column_width + _GAP_PX, _GAP_PX, level_width
        corners.append((left, top))
        top += level_height + _GAP_PX
    canvas = np.full((canvas_height, left + column_width + _GAP_PX, 3), 128, np.uint8)
    owner = np.full(canvas.shape[:2], -1, np.int8)
    for number, ((left, top), size) in enumerate(zip(corners, levels, strict=True)):
        source = octaves[min(len(octaves) - 1, max(0, int(np.log2(width / size[0]))))]
        region = np.s_[top : top + size[1], left : left + size[0]]
        canvas[region], owner[region] = cv2.resize(source, size), number

    chances, shifts = mtcnn.run("pnet", _normalised(canvas[None]))
    rows, columns = (chances[0] > _PROPOSED).nonzero().T
    cells = _CELL_STRIDE_PX * torch.stack([columns, rows], 1)
    middles = cells + _CELL_PX // 2
    level = torch.from_numpy(owner)[middles[:, 1], middles[:, 0]].long()
    starts = cells - torch.tensor(corners)[level]
    boxes = torch.cat([starts, starts + _CELL_PX], 1) * (torch.tensor([width, height]) / torch.tensor(levels))[
        level
    ].repeat(1, 2)
    boxes = _squared(_shifted(boxes, shifts[0, :, rows, columns].T))
    return boxes[_best(boxes, chances[0, rows, columns] * (level >= 0), _PROPOSED, overlap=0.5)]


def _look(network: str, octaves: list[Pixels], boxes: Tensor, side_px: int) -> list[Tensor]:
    crops = np.empty((len(boxes), side_px, side_px, 3), np.uint8)
    for crop, (left, top, right, _) in zip(crops, boxes.tolist(), strict=True):
        step = max(right - left, 1) / side_px
        octave = min(len(octaves) - 1, max(0, int(step).bit_length() - 1))
        shrink = 0.5**octave
        matrix = shrink * np.array([[step, 0, left + step / 2], [0, step, top + step / 2]]) - [0, 0, 0.5]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(octaves[octave], matrix, (side_px, side_px), crop, flags, cv2.BORDER_REPLICATE)
    batches = [mtcnn.run(network, _normalised(crops[at : at + _BATCH])) for at in range(0, len(crops), _BATCH)]
    return [torch.cat(outputs) for outputs in zip(*batches, strict=True)]


def _normalised(pictures: Pixels) -> Tensor:
    return torch.from_numpy(pictures).float().sub_(127.5).div_(128).permute(0, 3, 1, 2)


def _best(boxes: Tensor, chances: Tensor, least: float, overlap: float) -> Tensor:
    """The likeliest first, without those that overlap a likelier one."""
    corners_and_sizes = torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], 1).tolist()
    return torch.tensor(np.array(cv2.dnn.NMSBoxes(corners_and_sizes, chances.tolist(), least, overlap), np.int64))


def _shifted(boxes: Tensor, shifts: Tensor) -> Tensor:
    return boxes + shifts * (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)


def _squared(boxes: Tensor) -> Tensor:
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).amax(1, keepdim=True) / 2
    return torch.cat([centres - halves, centres + halves], 1)


def _side(face: Face) -> float:
    return float((face.box[2:] - face.box[:2]).max())


def _holds(outer: Face, inner: Face) -> bool:
    centre = (inner.box[:2] + inner.box[2:]) / 2
    return bool((outer.box[:2] < centre).all() and (centre < outer.box[2:]).all())
