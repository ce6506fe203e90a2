"""Items to run: the built-in suites, public benchmarks and users' own files."""
