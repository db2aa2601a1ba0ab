"""What the plugin does with each resource: its inputs, its requests, and how it is read back."""
