"""Its sums are exact, and it ends as every layer with weights does."""

from .layers import rows as rows
