"""Jobs on files, for the command line and the viewer alike. No Qt."""
