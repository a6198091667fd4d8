"""Monte Carlo experiments: simulate tracks whose truth is known, and score a method on them."""
