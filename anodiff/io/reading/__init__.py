"""Open the files that tracking programs write."""
