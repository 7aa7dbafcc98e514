"""The normal distribution's 95% interval."""

# It reaches this many standard deviations to each side.
NORMAL_95 = 1.959963984540054
