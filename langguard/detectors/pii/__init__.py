"""Finds personal data: RE2 picks the few places worth a look, and validators judge them."""
