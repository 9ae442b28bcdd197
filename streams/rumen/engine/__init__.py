"""What every feature plugs into. It knows none of them."""
