"""Recording what is on the screen while a reader looks through echo."""
