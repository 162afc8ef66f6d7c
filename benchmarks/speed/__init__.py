"""Every feature, timed beside its peer in the same run."""
