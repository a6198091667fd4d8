"""The measurements that the chapters use; README.md gives their sources and licences."""
