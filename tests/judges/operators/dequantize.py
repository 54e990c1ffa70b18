def pins_for_width(width):
    return {"shape": (2, width)}
