"""Turns workloads into the CapacityScheduler's keys. Nothing here uses the network."""
