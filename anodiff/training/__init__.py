"""Keras definitions of the shipped networks, and the recipes that train them."""
