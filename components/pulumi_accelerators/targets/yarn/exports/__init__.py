"""Renders compiled queues for other tools."""
