"""The sampler that sums the assessors' own rankings and clusters out."""
