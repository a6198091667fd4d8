"""The methods of Szarek et al. (2020), which estimate the Hurst exponent H from the autocovariance.

The paper is "Fractional dynamics identification via intelligent unpacking of the sample
autocovariance function by neural networks", Entropy 22(11), 1322. It studies fractional Brownian
motion (FBM), whose steps are called fractional Gaussian noise.

=======================================  =================  =====================
In the paper                             Module             Function
=======================================  =================  =====================
The sample autocovariance (equation 6)   autocovariance.py  `sample_acvf`
M1, from lag 1 (equation 7)              estimators.py      `hurst_naive`
M2, by least squares (equation 8)        estimators.py      `hurst_least_squares`
M3, a neural network (Section 4)         estimators.py      `hurst_network`
The training data (Section 5, Figure 2)  monte_carlo.py     `acvf_examples`
The simulation study (Figures 3 and 4)   monte_carlo.py     `monte_carlo`
The effect of fewer lags (Figure 5)      estimators.py      the argument `max_lag`
=======================================  =================  =====================

The folder checks/ is not from the paper, and can be skipped. It warns of input that the methods
do not suit, such as a series with a trend.

Outside this folder, `anodiff.models.gaussian` simulates FBM (Figure 1), `anodiff.models.theory`
gives its exact autocovariance, and `anodiff.training.m3` defines and trains the network. The
posterior of H, against which the book compares the three methods, is in `anodiff.fit.series`.
"""
