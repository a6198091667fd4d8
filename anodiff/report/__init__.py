"""From tracks to a report: the work behind ``anodiff analyze``."""
