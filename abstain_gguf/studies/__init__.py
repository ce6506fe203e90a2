"""The selection and arguments studies: prompts, grammars, conditions, and reading an answer."""
