"""All of llama.cpp. The engine knows tokens, grammars and budgets, and nothing about tools."""
