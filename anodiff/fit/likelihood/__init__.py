"""One Gaussian likelihood, for any motion, with noise, blur and gaps."""
