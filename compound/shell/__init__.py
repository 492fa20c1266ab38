"""What a command line runs, and whether it failed. Nothing here runs one."""
