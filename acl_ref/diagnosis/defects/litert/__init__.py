"""What both TFLite runtimes get wrong, modelled so that a diagnosis recognises their output."""
