format: jb-book
root: book/start
parts:
  - caption: I. Diffusion
    numbered: 1
    chapters:
      - file: book/brownian
      - file: book/looking
      - file: book/origins
      - file: book/friction
  - caption: II. How anomalous?
    numbered: 1
    chapters:
      - file: book/fbm
      - file: book/simulating
      - file: book/autocovariance
      - file: book/network
      - file: book/monte-carlo
      - file: book/best-estimator
      - file: book/microscope
  - caption: III. Which model?
    numbered: 1
    chapters:
      - file: book/long-waits
      - file: book/targets
      - file: book/five-models
      - file: book/bispectrum
      - file: book/music
      - file: book/spectral-classifier
      - file: book/whole-track-network
  - caption: IV. Experiments
    numbered: 1
    chapters:
      - file: book/film
      - file: book/is-it-anomalous
      - file: book/learning-to-choose
      - file: book/tracks-that-change
      - file: book/comparing
      - file: book/own-tracks
      - file: book/without-tracks
      - file: book/nile
  - caption: Tutorials
    chapters:
      - file: book/tutorials/hurst-network
      - file: book/tutorials/spectral-indicators
  - caption: Appendix
    chapters:
      - file: book/reproducing
  - caption: Reference
    chapters:
      - file: book/play
      - file: book/reference/install
      - file: book/reference/which-method
      - file: book/how-to/corrected-msd
      - file: book/how-to/speeds-and-paths
      - file: book/how-to/diffusion-map
      - file: book/how-to/read-states
      - file: book/how-to/bound-fraction
      - file: book/how-to/residence-time
      - file: book/how-to/pairs-of-loci
      - file: book/how-to/runs-and-pauses
      - file: book/reference/fitting-fbm
      - file: book/reference/claims
      - file: book/reference/glossary
      - file: book/reference/teachers
      - file: book/reference/command-line
      - file: book/reference/file-formats
      - file: book/reference/api
      - file: book/reference/bibliography
      - file: book/reference/index
