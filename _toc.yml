format: jb-book
root: book/start
parts:
  - caption: I. How anomalous?
    numbered: 1
    chapters:
      - file: book/fbm
      - file: book/simulating
      - file: book/autocovariance
      - file: book/network
      - file: book/monte-carlo
      - file: book/best-estimator
      - file: book/microscope
  - caption: II. Which model?
    numbered: 1
    chapters:
      - file: book/five-models
      - file: book/bispectrum
      - file: book/music
      - file: book/spectral-classifier
      - file: book/whole-track-network
  - caption: III. Real data
    numbered: 1
    chapters:
      - file: book/nile
      - file: book/own-tracks
  - caption: Reference
    chapters:
      - file: book/reference/which-method
      - file: book/reference/claims
      - file: book/reference/glossary
      - file: book/reference/teachers
      - file: book/reference/command-line
      - file: book/reference/file-formats
      - file: book/reference/api
      - file: book/reference/bibliography
