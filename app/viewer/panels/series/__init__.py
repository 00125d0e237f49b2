"""The panel of the exam's series, under the views."""
