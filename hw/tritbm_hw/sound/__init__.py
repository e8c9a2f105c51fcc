"""A model's filter bank in gateware and in C, for a streaming core's front end."""
