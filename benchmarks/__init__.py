"""Quality and speed, measured on data that the repository does not hold. Run each as `python -m benchmarks.NAME`."""
