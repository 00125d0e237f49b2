"""Recognizing an exam from after surgery, and finding its resection cavity."""
