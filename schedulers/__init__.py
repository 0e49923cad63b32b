"""The built-in schedulers and allocators. They use only the public interface."""
