"""From a conversation to whole calls: following it, filling in arguments, and grounding them."""
