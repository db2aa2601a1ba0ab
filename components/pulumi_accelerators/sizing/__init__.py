"""What a model needs of a GPU, and what one replica of it serves there."""
