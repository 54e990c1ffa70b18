def pins_for_width(width):
    return {"channels": width, "shape": (2, 9)}
