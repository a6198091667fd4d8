"""What is taken out of tracks before any fit: stand-ins, filled gaps, drift and wrong links."""
