"""How the columns relate to each other and to the target."""
