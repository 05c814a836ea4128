"""The built-in model: a pretrained sentence encoder, a relation-aware memory and a pointer decoder."""
