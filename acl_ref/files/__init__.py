"""Files that users store: cases, and tensors as they dump them. docs/files.md describes the formats."""
