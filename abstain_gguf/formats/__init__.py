"""What users and models write: files, thoughts and calls."""
