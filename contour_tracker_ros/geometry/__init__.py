"""Cameras, transforms, crops and masks."""
