"""The Gaussian likelihood of a track, for any MSD, with localisation noise, blur and gaps.

Start with `gaussian.py`, which gives the likelihood and sets out the method. It draws on:

pieces.py         cuts tracks into parts whose likelihood is cheap to compute
sine.py           the sine transform, which makes the steps nearly independent
spectrum.py       the covariance of the transformed steps, as a diagonal plus a few terms
hypotheses.py     the set of motions and noise variances for which the likelihood is wanted
elimination.py    the compiled linear algebra

`interpolation.py` has the splines with which callers interpolate between hypotheses.
"""
