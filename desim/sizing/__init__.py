"""Finds the cheapest design of a plant that meets some requirements."""

from .api import size

__all__ = ["size"]
