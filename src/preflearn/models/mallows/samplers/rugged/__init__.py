"""For one group's rankings and top lists under the rugged distances, or Cayley's pairs."""
