"""What the page's controls show."""

from collections.abc import Mapping
from typing import Any

from sharp.explorer.catalogue import plain_shape
from sharp.explorer.steering import Steering


def control_values(steering: Steering) -> dict[str, Any]:
    context, setup = steering.live.context, steering.setup
    shape, options = None, dict[str, Any]()
    if not isinstance(context["shape"], Mapping):
        shape, options = plain_shape(context["shape"], context["shape_params"])
    codes = {label: code for code, label in enumerate(setup.classes)}
    pins = [{"at": it["at"], "cluster": codes.get(it.get("cluster"))} for it in context["pins"]]
    sliders = {name: context[name] for name in ("class_blend", "n_neighbors", "shape_strength")}
    return sliders | {
        "weights": steering.live.weights,
        "shape": shape,
        "shape_params": options,
        "pins": pins,
        "order": setup.order.model_dump(exclude={"do", "gesture"}),
        "canUndo": steering.can_undo,
        "time": setup.time,
    }
