"""Turns workloads into a plan, and a plan into resource inputs, without any SDK or network access."""
