"""Models of motion: their theory, a camera, and every simulator."""
