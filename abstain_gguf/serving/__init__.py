"""The router behind the OpenAI and Ollama APIs."""
