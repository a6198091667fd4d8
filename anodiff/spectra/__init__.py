"""The methods of Iglesias Martínez et al. (2025), which tell models of diffusion apart by spectra.

The paper is "Decoding anomalous diffusion using higher-order spectral analysis and multiple signal
classification", Photonics 12(2), 145. It proposes two *indicators*, each of which reduces a track
to one number: the mean of the bispectrum, and the kurtosis of the MUSIC pseudospectrum.

===============================================  =============  ======================
In the paper                                     Module         Function
===============================================  =============  ======================
The bispectrum (equations 2 and 3, Figure 1)     bispectrum.py  `bispectrum`
Its mean magnitude (equations 4 and 5)           bispectrum.py  `mean_bispectrum`
The MUSIC pseudospectrum (equation 6)            music.py       `music_pseudospectrum`
Its kurtosis (equation 7)                        music.py       `music_kurtosis`
The simulated tracks (Section 4, Figures 2-11)   grid.py        `indicator_grid`
The correlations between models (Tables 1, 2)    comparison.py  `compare_models`
===============================================  =============  ======================

The paper gives no classifier and no accuracy. The rest of the folder measures how well its
indicators identify a model:

- `separation`, in comparison.py, scores one indicator by the area under the ROC curve.
- `bicoherence`, in bispectrum.py, measures the phase coupling that the mean bispectrum ignores.
- features.py extends the two indicators to a set of features that do not depend on the unit.
- classifier.py applies a network to those features. `anodiff.training.spectral` trains it.

moments.py holds the centring and the kurtosis that several of these modules use.
"""
