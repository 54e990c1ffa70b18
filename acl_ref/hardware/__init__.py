"""A call as a C or RTL kernel sees it: the integers that it takes, and the sums that it makes."""
