"""What Arm Compute Library 24.11 gets wrong on Armv7."""
