"""What builds and tests the book. None of it ships in the package."""
