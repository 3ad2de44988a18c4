"""Running a network on one array from each of many threads: side by side on a processor, together on a GPU."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Network = Callable[[Tensor], Tensor]  # From a batch to a batch
Vector = NDArray[np.float16]
Describer = Callable[[NDArray[Any]], Vector]
BATCH = 8
_GPU = threading.Lock()  # Nothing else may use it while a graph is recorded.


def describer(network: Network, device: str, *, one_shape: bool = True) -> Describer:
    return _Together(network) if device == "cuda" and one_shape else partial(_alone, network, device)


@torch.inference_mode()
def _alone(network: Network, device: str, array: NDArray[Any]) -> Vector:
    with _GPU if device == "cuda" else nullcontext():
        return network(torch.from_numpy(array)[None].to(device))[0].half().cpu().numpy()


class _Together:
    """Whoever gets the GPU takes along what the others have brought meanwhile, so nobody waits for a batch to fill.

    A batch always has BATCH rows. A row then gives the same numbers in any company, and the whole pass can be one
    CUDA graph, where hundreds of calls would each have to win Python's lock back from the other threads.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._waiting: deque[tuple[NDArray[Any], Future[Vector]]] = deque()
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, array: NDArray[Any]) -> Vector:
        result: Future[Vector] = Future()
        self._waiting.append((array, result))
        with _GPU:
            while not result.done():
                batch = [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]
                arrays, results = zip(*batch, strict=True)
                try:
                    for one, row in zip(results, self._run(torch.from_numpy(np.stack(arrays))), strict=False):
                        one.set_result(row.copy())
                except Exception as error:  # Each caller raises it for itself.
                    for one in results:
                        one.set_exception(error)
        return result.result()

    @torch.inference_mode()
    def _run(self, inputs: Tensor) -> Vector:
        if not self._graph:
            self._inputs, graph = inputs[:1].cuda().repeat_interleave(BATCH, 0), torch.cuda.CUDAGraph()
            self._network(self._inputs)  # Libraries set themselves up on the first pass, which a graph cannot hold.
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._outputs = self._network(self._inputs).half()
            self._graph = graph
        self._inputs[: len(inputs)] = inputs
        self._graph.replay()
        return self._outputs.cpu().numpy()
