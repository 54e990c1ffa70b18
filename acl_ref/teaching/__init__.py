"""Following one element through the real kernel, and drawing what happens."""
