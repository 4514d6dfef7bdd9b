"""A second device for machines that have none: it computes on the CPU, under a GPU's rules.

Its tensors can't meet the CPU's in one operation, and can't become numpy arrays.
"""

from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")
COPIES = {"_to_copy", "copy_"}
INDEXING = {"index", "index_put", "index_put_"}


class Away(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=DEVICE, **layout
        )
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        raise AssertionError(f"{function} ran outside the stand-in's block.")

    def tolist(self):
        return self.cpu().tolist()

    def new_tensor(self, data):
        return torch.tensor(data, dtype=self.dtype).to(DEVICE)


class StandIn(TorchDispatchMode):
    """`used` counts the operations that ran on the device, by name."""

    def __init__(self):
        super().__init__()
        self.used = Counter()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.overloadpacket.__name__, dict(kwargs or {})
        if Away not in types and kwargs.get("device") != DEVICE:
            return function(*args, **kwargs)
        given = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        away = any(isinstance(each, Away) for each in given)
        if away and name not in COPIES:
            # A GPU takes single numbers from the CPU, and indices into its own tensors.
            checked = tree_leaves((args[0], args[2:])) if name in INDEXING else given
            here = [each for each in checked if type(each) is torch.Tensor and each.ndim]
            assert not here, f"{function} mixes devices."
            self.used[name] += 1
        if name == "copy_":
            away = isinstance(args[0], Away)
        if kwargs.get("device") is not None:
            away, kwargs["device"] = kwargs["device"] == DEVICE, torch.device("cpu")
        args, kwargs = tree_map(lambda each: getattr(each, "held", each), (args, kwargs))
        result = function(*args, **kwargs)
        if not away:
            return result
        return tree_map(lambda each: Away(each) if isinstance(each, torch.Tensor) else each, result)
