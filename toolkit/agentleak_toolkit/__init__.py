"""What runs outside the application: the command line and the MCP proxy."""
