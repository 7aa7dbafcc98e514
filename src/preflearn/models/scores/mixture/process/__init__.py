"""The nonparametric Plackett-Luce mixture of Caron, Teh and Murphy (2014).

A root gamma process gives each item a *rate*. A cluster draws a Poisson *count* at each rate, and
its worths are a gamma process whose shapes are the base measure plus those counts. The clusters'
weights are those of a Dirichlet process. Worths are scaled to be gamma variates of rate 1.

Where the base measure has no atoms, an item's shape may be 0, and the cluster then lacks the item.
An item with no rate is *private*: the base measure gave it to the one cluster that lists it.
"""
