"""What kernels are built from: the decorators, their cache, and vector operations."""
