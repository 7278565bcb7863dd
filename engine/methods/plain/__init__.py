"""The plain form: short tests over a few named quantities. Nothing here knows any one task."""
