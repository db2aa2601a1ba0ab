"""Exports a plan in the formats of other tools."""
