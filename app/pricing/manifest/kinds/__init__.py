"""How each kind of object runs pods."""
