"""What a plan is made of, and the formats in which it is kept in stack state."""
