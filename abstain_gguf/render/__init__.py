"""Terminal, Markdown and HTML. These format what the analysis found, and compute nothing."""
