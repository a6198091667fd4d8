"""The tools that build and check the book. They are not installed with the package."""
