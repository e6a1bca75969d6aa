"""A plan as a shell script that carries it out."""
