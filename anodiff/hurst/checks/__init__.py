"""Checks that a series suits an estimator of the Hurst exponent H. None of them is from the paper.

The estimators assume fractional Gaussian noise of mean zero, and give a wrong answer for anything
else. M1, M2 and M3 use these checks only to warn or refuse. The posterior of H, in
`anodiff.fit.series`, also uses them to subtract a cycle or a trend.

- screening.py runs all the checks for M1, M2 and M3, and words the warnings.
- cycles.py detects and subtracts a periodic component.
- trends.py detects a non-zero mean, and detects and subtracts a linear trend.
- positions.py detects positions that were passed in place of steps.

Throughout, `rows` is an array of shape (n_series, n_steps), with one series in each row.
"""
