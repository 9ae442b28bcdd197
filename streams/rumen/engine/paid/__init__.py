"""Work that costs money: the gate, the caps and the call."""
