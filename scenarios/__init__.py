"""The bundled scenario files."""
