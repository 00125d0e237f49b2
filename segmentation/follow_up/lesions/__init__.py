"""Following lesions from exam to exam."""
