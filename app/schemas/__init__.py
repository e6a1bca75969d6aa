"""marshmallow schemas: options are loaded through them, and replies are documented and tested by them."""
