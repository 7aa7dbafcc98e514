"""Matrix factorization: a short vector for each assessor and each item."""
