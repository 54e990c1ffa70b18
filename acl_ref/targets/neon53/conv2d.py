"""Its sums are exact, and it rounds once at the end. A depthwise convolution still rounds twice."""

from .layers import rows as rows
