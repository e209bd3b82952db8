"""Generic file input and output, independent of visits and documents."""
