def pins_for_width(width):
    return {"layout": "NHWC", "shape": (1, 3, 3, width)}
