"""What Arm Compute Library 53.2 gets wrong on Neon."""
