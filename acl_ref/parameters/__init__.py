"""What an operator hands to a kernel: its arguments, validated and resolved."""
