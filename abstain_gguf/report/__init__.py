"""A document model, and its writers. They compute nothing."""
