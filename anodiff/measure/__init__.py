"""Measurements that assume no kind of motion: the MSD, moduli, paths, maps and residence times."""
