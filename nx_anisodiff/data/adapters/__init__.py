"""Between the objects that users hold and the arrays that methods work on."""
