"""The Follow-up tab: a patient's exams, their response, lesions, charts and history."""
