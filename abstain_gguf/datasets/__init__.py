"""Items to run: built-in and public suites, users' own files, and translations."""
