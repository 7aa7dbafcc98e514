"""The mixed logit: each person has utilities of her own, multivariate normal around the group's."""
