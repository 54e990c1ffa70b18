"""CMSIS-NN's own unit tests, as calls. Their offsets are negated zero points for inputs, and their shifts go left."""

import json

import numpy as np

import acl_ref as acl


def stored_cases(data_folder, layer):
    """For each case by name, its parameters under CMSIS-NN's names, and its arrays."""
    stored = np.load(data_folder / "cmsis_nn" / f"{layer}.npz")
    return {
        name: (meta, {key.split("/")[1]: stored[key] for key in stored if key.startswith(f"{name}/")})
        for name, meta in json.loads(str(stored["meta"])).items()
    }


def _int8(values, offset=0):
    return acl.QTensor(values, acl.Quant("int8", 1.0, -offset))


def layer_call(layer, meta, arrays, unpacked=lambda weights, count: weights):
    """The call of a case of "conv", "depthwise" or "fc". `unpacked` gives its weights as one int8 each."""
    inputs, outputs = meta["in_ch"], meta["out_ch"]
    arguments = {
        "quant": acl.Quant("int8", 1.0, meta["output_offset"]),
        "multiplier": arrays.get("output_mult", meta.get("output_multiplier")),
        "shift": -arrays.get("output_shift", meta.get("output_shift")),
        "min_bound": meta["out_activation_min"],
        "max_bound": meta["out_activation_max"],
        "target": "tflite-micro",
    }
    if layer == "fc":
        operator, x_shape, shape = "fully_connected", (meta["input_batches"], -1), (outputs, meta["accumulation_depth"])
    else:
        window, x_shape = (meta["filter_y"], meta["filter_x"]), (-1, meta["input_h"], meta["input_w"], inputs)
        operator = "conv2d" if layer == "conv" else "depthwise_conv2d"
        shape = (outputs, *window, inputs) if layer == "conv" else (1, *window, outputs)
        arguments |= {name: (meta[f"{name}_y"], meta[f"{name}_x"]) for name in ("stride", "dilation")}
        arguments["padding"] = "same"
    x = _int8(arrays["input"].reshape(x_shape), meta["input_offset"])
    weights = _int8(unpacked(arrays["weights"], np.prod(shape)).reshape(shape), meta.get("filter_offset", 0))
    call = acl.Call(operator, x, weights, arrays.get("bias"), **arguments)
    if layer != "fc" and call.plan().output.shape[1:3] != (meta["output_h"], meta["output_w"]):
        return call.replace(padding=(meta["pad_y"], meta["pad_x"]))
    return call


def pool_call(meta, arrays):
    """The call of a case of "pool"."""
    return acl.Call(
        "pool2d",
        _int8(arrays["input"].reshape(-1, meta["input_h"], meta["input_w"], meta["input_c"])),
        "avg" if "avg" in meta["suite"] else "max",
        (meta["filter_h"], meta["filter_w"]),
        stride=(meta["stride_h"], meta["stride_w"]),
        padding=meta["pad"].lower(),
        min_bound=meta["activation_min"],
        max_bound=meta["activation_max"],
        target="tflite-micro",
    )
